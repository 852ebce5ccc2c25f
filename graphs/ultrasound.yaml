# Captions the seven seconds around each freeze of a fetal scan, as Alsharid and others (2022) do.
version: 1
params:
  sigma: { default: 40px, remote: true, help: "The width of the Gaussian around each gaze sample." }
  model: { default: ultrasound, help: "The bundled model, or the folder of one from scanpath-train." }
output: captions
nodes:
  video:     { op: video, scan: true }
  gaze:      { op: gaze, optional: true }
  fixations: { op: fixations, in: gaze, keep: fixations }
  maps:      { graph: maps, flat: true, in: { frames: video, gaze: fixations }, sigma: $sigma }
  freezes:   { op: freeze, in: cropped, fallback: true }
  clips:     { op: window, in: { frames: attention, events: freezes }, length: 7s, frames: 12 }
  captions:  { op: caption, in: clips, model: $model }
  subtitles: { op: write, in: captions, path: captions.vtt }
