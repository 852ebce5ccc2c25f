"""Prints lib/models/src/language/smolvlm_tokens.json: what the transformers library says about two drawn pictures.

It needs torch, torchvision, pillow and transformers, which the tests themselves do not.
"""

import json
import sys

import numpy as np
import torch
import transformers

PROMPT = "Describe the colours and shapes in detail."


def pixels(case):
    y, x = np.mgrid[:512, :512]
    if case == 0:
        inside = (x - 256) ** 2 + (y - 256) ** 2 < 150**2
        return np.where(inside[..., None], [220, 30, 30], 255).astype(np.uint8)
    return np.dstack([x // 2, y // 2, (x // 64 + y // 64) % 2 * 255]).astype(np.uint8)


def main(name="HuggingFaceTB/SmolVLM-256M-Instruct"):
    processor = transformers.AutoProcessor.from_pretrained(name)
    model = transformers.AutoModelForImageTextToText.from_pretrained(name, dtype=torch.float32)
    turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": PROMPT}]}
    text = processor.apply_chat_template([turn], add_generation_prompt=True)
    cases = []
    for case in range(2):
        inputs = processor(
            text=text,
            images=[pixels(case)],
            do_image_splitting=False,
            size={"longest_edge": 512},
            return_tensors="pt",
        )
        made = model.generate(
            **inputs,
            max_new_tokens=40,
            do_sample=False,
            output_logits=True,
            return_dict_in_generate=True,
        )
        tokens = made.sequences[0, inputs.input_ids.shape[1] :].tolist()
        tokens = [token for token in tokens if token != model.generation_config.eos_token_id]
        chances = [round(step.softmax(-1).max().item(), 5) for step in made.logits[: len(tokens)]]
        cases.append({"text": processor.decode(tokens), "tokens": tokens, "probabilities": chances})
    print(json.dumps({"transformers": transformers.__version__, "prompt": PROMPT, "cases": cases}))


if __name__ == "__main__":
    main(*sys.argv[1:])
