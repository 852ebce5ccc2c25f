# Draws where the viewer looked during the whole recording, over one of its frames.
version: 1
params:
  sigma: { default: 40px, remote: true, help: "The width of the Gaussian around each gaze sample." }
output: attention
nodes:
  video:   { op: video }
  gaze:    { op: gaze, optional: true }
  maps:    { graph: maps, flat: true, in: { frames: video, gaze: gaze }, sigma: $sigma }
  heatmap: { op: write, in: attention, path: attention.png }
