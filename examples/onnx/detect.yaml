# Makes DETR's boxes the moving areas of each fixation. Run `python export.py detector .` here first.
version: 1
nodes:
  video:     { op: video }
  gaze:      { op: gaze }
  fixations: { op: fixations, in: { gaze: gaze, frames: video } }
  boxes:
    op: onnx
    in: video
    model: detector.onnx
    gives: boxes
    labels: detector.txt
    mean: [0.485, 0.456, 0.406]
    std: [0.229, 0.224, 0.225]
    threshold: 0.9
  looks:     { op: areas, in: { stream: fixations.table, shapes: boxes } }
  found:     { op: write, in: boxes, path: boxes.csv }
  table:     { op: write, in: looks, path: looks.csv }
