# The one-frame captioner of Alsharid and others (2021), on a frozen ResNet-18, with their curricula.
version: 1
gaze: GL
frames: 1
captioner: { shared: true, curriculum: I1-CF-DC }
evaluation:
  variants:
    NC: { captioner.curriculum: NC }
    DC: { captioner.curriculum: DC }
    I1-CF-DC: { captioner.curriculum: I1-CF-DC }
    T1-CF-DC: { captioner.curriculum: T1-CF-DC }
    adaptive: { captioner.curriculum: adaptive }
