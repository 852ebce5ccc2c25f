# What the other graphs have in common: from frames and gaze to cropped frames with attention maps.
version: 1
params:
  sigma: { default: 40px, help: "The width of the Gaussian around each gaze sample." }
inputs: [frames, gaze]
output: attention
nodes:
  aligned:   { op: align, in: { frames: frames, gaze: gaze } }
  cropped:   { op: crop, in: aligned }
  attention: { op: attention, in: cropped, sigma: $sigma, size: [224, 224] }
