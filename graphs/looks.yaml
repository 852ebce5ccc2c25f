# Says what each fixation was on, draws where the viewer looked, and keeps what `report`, `label` and `find` need.
version: 1
params:
  examples: { default: null, help: "A table of `picture,x,y,label` or of `recording,time,label`." }
  choices:  { default: null, remote: true, help: "Names to choose from, such as `[phone, tree, window]`." }
  areas:    { default: null, help: "A file of areas of interest, or a folder with one for each picture." }
  model:    { default: null, help: "One of `scanpath models list` or of the endpoint; else siglip2-base." }
  endpoint: { default: null, help: "The URL of an OpenAI-compatible server, which is sent the pictures." }
  sigma:    { default: 40px, remote: true, help: "The width of the Gaussian around each gaze sample." }
output: looks
nodes:
  video:     { op: video }
  gaze:      { op: gaze }
  fixations: { op: fixations, in: { gaze: gaze, frames: video } }
  maps:      { graph: maps, flat: true, in: { frames: video, gaze: gaze }, sigma: $sigma }
  looks:
    op: label
    in: { frames: cropped, fixations: fixations }
    examples: $examples
    choices: $choices
    areas: $areas
    model: $model
    endpoint: $endpoint
    keep_features: true
  table:     { op: write, in: looks, path: looks.csv }
  heatmap:   { op: write, in: attention, path: heat.png }
  overview:  { op: overview, in: { frames: cropped, looks: looks, gaze: gaze } }
