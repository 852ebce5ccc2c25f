# Makes one clip of a recording whose video is a single picture.
version: 1
nodes:
  video:     { op: video }
  gaze:      { op: gaze, optional: true, units: { position: fraction } }
  aligned:   { op: align, in: { frames: video, gaze: gaze } }
  attention: { op: attention, in: aligned, sigma: 14px, size: [224, 224] }
  clips:     { op: window, in: attention, length: 7s, frames: 12 }
