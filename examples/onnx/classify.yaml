# Names what each fixation was on with ResNet-18. Run `python export.py classifier .` here first.
version: 1
nodes:
  video:     { op: video }
  gaze:      { op: gaze }
  fixations: { op: fixations, in: { gaze: gaze, frames: video } }
  classes:
    op: onnx
    in: { frames: video, fixations: fixations }
    model: classifier.onnx
    labels: classifier.txt
    mean: [0.485, 0.456, 0.406]
    std: [0.229, 0.224, 0.225]
  table:     { op: write, in: classes, path: classes.csv }
