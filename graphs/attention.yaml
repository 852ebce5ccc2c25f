# Draws where the viewer looked during the whole recording, over one of its frames.
version: 1
nodes:
  video:     { op: video }
  gaze:      { op: gaze, optional: true }
  aligned:   { op: align, in: { frames: video, gaze: gaze } }
  cropped:   { op: crop, in: aligned }
  attention: { op: attention, in: cropped, sigma: 40px, size: [224, 224] }
  heatmap:   { op: write, in: attention, path: attention.png }
