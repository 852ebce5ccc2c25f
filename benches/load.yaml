# Five captions a second from a tiny model, so that it is the server that is measured.
version: 1
nodes:
  video:    { op: video }
  clips:    { op: window, in: video, length: 200ms, frames: 3, size: [24, 20] }
  captions: { op: caption, in: clips, model: tests/fixtures/clip-captioner-v1 }
