version: 1
kind: vision-language
size: [512, 512]
mean: [0.5, 0.5, 0.5]
std: [0.5, 0.5, 0.5]
before_image: "<|im_start|>User:<fake_token_around_image><global-img>"
before_prompt: "<fake_token_around_image>"
after_prompt: "<end_of_utterance>\nAssistant:"
stop: "<end_of_utterance>"
prompt: Describe the main object in one sentence.
