# For the program in brightness.rs.
version: 1
nodes:
  video:      { op: video }
  gaze:       { op: gaze }
  maps:       { graph: maps, in: { frames: video, gaze: gaze } }
  brightness: { op: brightness, in: maps, dark: 60 }
  table:      { op: write, in: brightness, path: brightness.csv }
