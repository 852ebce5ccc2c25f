# The graph `ultrasound`, which also writes a video of the scan with its gaze, captions and sound.
version: 1
nodes:
  video:     { op: video }
  gaze:      { op: gaze, optional: true }
  fixations: { op: fixations, in: gaze, keep: fixations }
  aligned:   { op: align, in: { frames: video, gaze: fixations } }
  cropped:   { op: crop, in: aligned }
  attention: { op: attention, in: cropped, sigma: 40px, size: [224, 224] }
  freezes:   { op: freeze, in: cropped }
  clips:     { op: window, in: { frames: attention, events: freezes }, length: 7s, frames: 12 }
  captions:  { op: caption, in: clips, model: ultrasound }
  subtitles: { op: write, in: captions, path: captions.vtt }
  audio:     { op: audio, optional: true }
  overlay:   { op: overlay, in: { frames: attention, captions: captions, audio: audio } }
