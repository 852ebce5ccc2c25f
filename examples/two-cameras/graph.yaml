# Each frame of the scanner gets its gaze, the probe's angles and the room camera's frame; each trial, one window.
version: 1
nodes:
  video:   { op: video }
  gaze:    { op: gaze }
  room:    { op: video }
  probe:   { op: signal }
  trials:  { op: events }
  aligned: { op: align, in: { frames: video, gaze: gaze }, signals: [probe], views: [room] }
  clips:   { op: window, in: { frames: aligned, events: trials }, span: true, frames: 4 }
  frames:  { op: write, in: aligned, path: frames.jsonl }
  windows: { op: write, in: clips, path: trials.npy }
