# Names what the viewer looked at, every two seconds, with a PyTorch model.
version: 1
params:
  model: { default: resnet18.a1_in1k, help: "Any of timm's ImageNet classifiers." }
nodes:
  video:    { op: video }
  gaze:     { op: gaze, optional: true }
  maps:     { graph: maps, in: { frames: video, gaze: gaze } }
  clips:    { op: window, in: maps, length: 2s, frames: 4, size: [448, 448] }
  captions: { op: python, in: clips, call: "classify.py:Classify", args: { model: $model }, emits: captions, lookback: 0s }
