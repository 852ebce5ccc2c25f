# Says what the viewer looked at, every seven seconds, and keeps the captions as subtitles.
version: 1
params:
  sigma:    { default: 40px, remote: true, help: "The width of the Gaussian around each gaze sample." }
  length:   { default: 7s, remote: true, help: "How much of the video one caption is about." }
  prompt:   { default: null, help: "What to ask a vision-language model about each clip." }
  model:    { default: null, help: "One of `scanpath models list`, or of the endpoint." }
  endpoint: { default: null, help: "The URL of an OpenAI-compatible server, which is sent the pictures." }
output: captions
nodes:
  video:     { op: video }
  gaze:      { op: gaze, optional: true }
  maps:      { graph: maps, flat: true, in: { frames: video, gaze: gaze }, sigma: $sigma }
  clips:     { op: window, in: attention, length: $length, step: $length, frames: 12 }
  captions:  { op: caption, in: clips, prompt: $prompt, model: $model, endpoint: $endpoint }
  subtitles: { op: write, in: captions, path: captions.vtt }
