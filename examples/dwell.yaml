# How long the viewer looked at each area of interest.
version: 1
params:
  areas:
    help: "Each area's left, top, right and bottom, in fractions of the frame."
    default: { left: [0, 0, 0.5, 1], right: [0.5, 0, 1, 1] }
nodes:
  gaze:  { op: gaze }
  dwell: { op: python, in: gaze, call: "dwell.py:Dwell", args: { areas: $areas } }
  table: { op: write, in: dwell, path: dwell.csv }
