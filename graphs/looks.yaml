# Says what each fixation was on, and draws where the viewer looked.
version: 1
params:
  examples: { default: null, help: "A table of `picture,x,y,label` or of `recording,time,label`." }
  sigma:    { default: 40px, remote: true, help: "The width of the Gaussian around each gaze sample." }
output: looks
nodes:
  video:     { op: video }
  gaze:      { op: gaze }
  fixations: { op: fixations, in: { gaze: gaze, frames: video } }
  maps:      { graph: maps, flat: true, in: { frames: video, gaze: gaze }, sigma: $sigma }
  looks:     { op: label, in: { frames: cropped, fixations: fixations }, examples: $examples }
  table:     { op: write, in: looks, path: looks.csv }
  heatmap:   { op: write, in: attention, path: heat.png }
