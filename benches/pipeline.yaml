# Everything but the model. Writing the maps and the windows makes sure that they are really made.
version: 1
nodes:
  video:     { op: video }
  gaze:      { op: gaze }
  aligned:   { op: align, in: { frames: video, gaze: gaze } }
  attention: { op: attention, in: aligned }
  clips:     { op: window, in: attention, length: 7s, frames: 12, size: [224, 224] }
  maps:      { op: write, in: attention, path: maps.npy }
  windows:   { op: write, in: clips, path: windows.npy }
