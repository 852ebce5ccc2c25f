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
quantise: true
backbone:
  # Scanners write their preset, which gives the class away, at the right; a grey scale stands at the left.
  mask: &text [[0, 0, 0.08, 1], [0.84, 0, 1, 0.42]]
recogniser:
  enabled: true
  # The first 8 of DINOv2's 12 blocks are as many as fit into a package of 25 MB.
  backbone: { name: vit_small_patch14_dinov2.lvd142m, stage: 7, size: 154, mask: *text }
  augment: { rotate: 35, zoom: 0.35, light: 0.3, shrink: 1.8, scanner: 0.4 }
  fixed: [model.cls_token, model.pos_embed, model.patch_embed, model.blocks.0, model.blocks.1]
  most_per_recording: 2
  decoys: 0.18
  epochs: 4
  passes: 3
  batch: 16
  learning_rate: 0.00003
  weight_decay: 0.05
  bfloat16: true
  quantise: true
# At 1, one window of an adult heart gets a caption.
classifier: { tolerance: 0.95 }
saliency: { export: true, epochs: 3 }
captioner: { epochs: 16 }
evaluation:
  test: target/ultrasound/unseen
  variants: { bundled: {}, bundled-swapped: { evaluation.swap_gaze: true } }
