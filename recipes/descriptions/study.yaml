# Does real people's gaze help to predict what they write? `make study-descriptions` runs this.
version: 1
data: [target/descriptions/dataset]
backbone: { grey: false }
augment: { rotate: 0, mirror: false }
classifier: { sees: middle, epochs: 1, tolerance: null }
saliency: { epochs: 3 }
captioner: { epochs: 16, shared: true }
evaluation:
  folds: 3
  variants:
    GL: { gaze: GL }
    RG: { gaze: RG }
    RG-swapped: { gaze: RG, evaluation.swap_gaze: true }
    RG-other-viewer: { gaze: RG, evaluation.swap_gaze: same-picture }
    PG: { gaze: PG }
    RG-DC: { captioner.curriculum: DC }
    RG-I1-CF-DC: { captioner.curriculum: I1-CF-DC }
    RG-T1-CF-DC: { captioner.curriculum: T1-CF-DC }
    RG-adaptive: { captioner.curriculum: adaptive }
