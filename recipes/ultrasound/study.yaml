# Does gaze reach the words? `make study` runs this on simulated scans; docs/ultrasound.md has the result.
version: 1
data:
  - target/ultrasound/like-720p
  - target/ultrasound/like-1080p
  - target/ultrasound/like-480p
classifier: { sees: middle, epochs: 4, learning_rate: 0.02 }
saliency: { epochs: 3 }
captioner: { epochs: 16 }
evaluation:
  test: target/ultrasound/unseen
  seeds: [0, 1, 2]
  variants:
    GL: { gaze: GL }
    RG: { gaze: RG }
    RG-swapped: { gaze: RG, evaluation.swap_gaze: true }
    PG: { gaze: PG }
    RG-DC: { captioner.curriculum: DC }
    RG-I1-CF-DC: { captioner.curriculum: I1-CF-DC }
    RG-T1-CF-DC: { captioner.curriculum: T1-CF-DC }
    RG-adaptive: { captioner.curriculum: adaptive }
