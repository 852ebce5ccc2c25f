# Says what the viewer looked at, every seven seconds, and keeps the captions as subtitles.
version: 1
nodes:
  video:     { op: video }
  gaze:      { op: gaze, optional: true }
  aligned:   { op: align, in: { frames: video, gaze: gaze } }
  cropped:   { op: crop, in: aligned }
  attention: { op: attention, in: cropped, sigma: 40px, size: [224, 224] }
  clips:     { op: window, in: attention, length: 7s, step: 7s, frames: 12 }
  captions:  { op: caption, in: clips, model: smolvlm-256m }
  subtitles: { op: write, in: captions, path: captions.vtt }
