# One clip for each picture of a viewer's slide show. Each of its four frames has half a second of gaze.
version: 1
nodes:
  video:     { op: video }
  gaze:      { op: gaze, units: { position: fraction } }
  aligned:   { op: align, in: { frames: video, gaze: gaze } }
  attention: { op: attention, in: aligned, sigma: 24px, size: [160, 160] }
  clips:     { op: window, in: attention, length: 2s, frames: 4, size: [160, 160] }
