# Tells what was looked at and what was said, as a text and as tiers for ELAN, and which words name what was seen.
version: 1
params:
  examples: { default: null, help: "A table of `picture,x,y,label` or of `recording,time,label`." }
  choices:  { default: null, remote: true, help: "Names to choose from, such as `[phone, tree, window]`." }
  areas:    { default: null, help: "A file of areas of interest." }
  length:   { default: 7s, remote: true, help: "How much of the video one caption is about." }
output: captions
nodes:
  seen:       { graph: looks, flat: true, examples: $examples, choices: $choices, areas: $areas }
  visits:     { op: visits, in: looks }
  audio:      { op: audio, optional: true }
  transcript: { op: transcript, optional: true }
  words:      { op: transcribe, in: { audio: audio, transcript: transcript } }
  clips:      { op: window, in: attention, length: $length, step: $length, frames: 12 }
  captions:   { op: caption, in: { windows: clips, looks: visits } }
  mentions:   { op: mentions, in: { words: words, looks: visits } }
  account:    { op: write, in: [visits, words, captions], path: story.md }
  tiers:      { op: write, in: [looks, visits, words, captions], path: story.eaf }
  mentioned:  { op: write, in: mentions, path: mentions.csv }
  said:       { op: write, in: words, path: words.csv }
  subtitles:  { op: write, in: captions, path: captions.vtt }
