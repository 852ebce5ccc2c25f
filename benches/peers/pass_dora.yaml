# dora drops what does not fit in a queue, so the source waits for word from the sink.
nodes:
  - { id: source, path: pass_nodes.py, args: source, inputs: { done: sink/done }, outputs: [frame] }
  - { id: middle, path: pass_nodes.py, args: middle, inputs: { frame: source/frame }, outputs: [frame] }
  - { id: sink, path: pass_nodes.py, args: sink, inputs: { frame: middle/frame }, outputs: [done] }
