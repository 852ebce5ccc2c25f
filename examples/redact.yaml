# Makes a copy of a scan to pass on: a video with its text covered and its names silenced, and a transcript.
version: 1
params:
  names: { default: [], help: "A list or a file of the names of those present, beside any that the model finds." }
nodes:
  video:     { op: video }
  audio:     { op: audio }
  heard:     { op: transcribe, in: audio }
  cropped:   { op: crop, in: video }
  pictures:  { op: redact, in: cropped, text: true }
  words:     { op: redact, in: heard, names: $names }
  sound:     { op: redact, in: { audio: audio, words: words }, model: none }
  film:      { op: overlay, in: { frames: pictures, audio: sound }, path: redacted.mp4 }
  subtitles: { op: write, in: words, path: redacted.vtt }
