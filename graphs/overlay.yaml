# The graph `ultrasound`, which also writes a video of the scan with its gaze, captions and sound.
version: 1
params:
  sigma: { default: 40px, remote: true, help: "The width of the Gaussian around each gaze sample." }
  model: { default: ultrasound, help: "The bundled model, or the folder of one from scanpath-train." }
nodes:
  scan:    { graph: ultrasound, flat: true, sigma: $sigma, model: $model }
  audio:   { op: audio, optional: true }
  overlay: { op: overlay, in: { frames: attention, captions: captions, audio: audio } }
