# For examples/typed.rs.
version: 1
nodes:
  probe:  { op: signal }
  blocks: { op: blocks, length: 2s, count: 2 }
  motion: { op: motion, in: { trials: blocks, signal: probe } }
