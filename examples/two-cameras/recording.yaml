# A recording with two cameras, an IMU and trials. docs/signals-and-events.md says how to simulate its videos.
version: 1
gaze:
  screen: { size: [320, 240], width: 32cm, height: 24cm, distance: 60cm }
streams:
  room:   { op: video, path: room/video.mp4, offset: 1.5s }
  probe:  { op: signal, path: simulated-imu.csv, units: { time: ms } }
  trials: { op: events, path: trials.csv }
