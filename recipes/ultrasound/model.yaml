# The bundled model. `make model` prepares the data and trains it; models/ultrasound/README.md is its card.
version: 1
name: ultrasound
about: >-
  Trained on simulated scans from `scanpath synth`, and on real stills from FETAL_PLANES_DB
  (Burgos-Artizzu and others 2020, CC BY 4.0) with model-labelled captions. Its spines and its landmarks
  are simulated only. Not for clinical use.
data:
  - target/ultrasound/stills
  - target/ultrasound/like-720p
  - target/ultrasound/like-1080p
  - target/ultrasound/like-480p
  - target/ultrasound/240p
  - target/ultrasound/no-gaze
half: true
backbone:
  # Scanners write their preset, which gives the class away, at the right; a grey scale stands at the left.
  mask: [[0, 0, 0.08, 1], [0.84, 0, 1, 0.42]]
augment: { rotate: 25, mirror: true, zoom: 0.3, light: 0.35 }
tuning: { enabled: true, fixed: [conv1, bn1, layer1], most_per_recording: 3, epochs: 20, weight_decay: 0.05 }
classifier: { sees: middle, tolerance: 1.75 }
saliency: { export: true, epochs: 4 }
captioner: { epochs: 20 }
evaluation:
  test: target/ultrasound/unseen
  variants: { bundled: {}, bundled-swapped: { evaluation.swap_gaze: true } }
