# Captions the seven seconds around each freeze of a fetal scan, as Alsharid and others (2022) do.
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
