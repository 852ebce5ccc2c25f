version: 1
nodes:
  source:
    op: video
    pipeline: videotestsrc num-buffers=1 ! video/x-raw,format=RGB,width=1920,height=1080 ! imagefreeze num-buffers=1000
  middle: { op: python, in: source, call: "pass_nodes.py:pixels", emits: frames }
  sink:   { op: python, in: middle, call: "pass_nodes.py:Stopwatch" }
