version: 1
kind: clip-captioner
name: ultrasound
about: Trained on simulated scans from `scanpath synth`, and on real stills from FETAL_PLANES_DB (Burgos-Artizzu
  and others 2020, CC BY 4.0) with model-labelled captions. Its spines and its landmarks are simulated
  only. Not for clinical use.
frames: 12
size: [224, 224]
map_size: [224, 224]
grid: [10, 10]
gaze: RG
classes: [abdomen, femur, head, heart, spine, other]
captioners: 5
longest: 12
most_novelty: 0.320147
files:
  classifier.onnx: 2772ead7c1e186710e620715ff97ab6aac4a15a63c89c7ac24a92d740721be53
  decoder-0.onnx: cfc645aa3afe3df56134dd98f44d8f09eacf684967be9c923a592786012fe4d6
  decoder-1.onnx: 106f61f443c8bf16f7b93a5058cf4a245ebefc0ea501f0b2731fe20b1740b607
  decoder-2.onnx: ca71fa19915feb2dd79dac56c7462aa178e78ab67525780348845d7e55e5e60b
  decoder-3.onnx: fceee0620d913fcafcbf535b55bfb158d4cd89eb7fd88b4afad2638ca00c3f1e
  decoder-4.onnx: f91143e2788a9c2ab1ce144556ebb0dc19a2c3b981e9dd8da8eba812c02f7b6c
  encoder-0.onnx: bb124b2d36b6f15208a26376cc9276a7865c44de9a081a6dc4a1e626aeff624d
  encoder-1.onnx: 52f3eb50c88bb789700c85fb4b5266e498cf4b15c911edec18d64d81ab46cf2b
  encoder-2.onnx: b03e597cd391eb54213dcce8701bf643b42e08f7d59759769cb8ca4d6aca70af
  encoder-3.onnx: 3bd6c71823f0c2c8c1223191b19003f6c208f31c0d6c8dceeea827f64f07d1f2
  encoder-4.onnx: 4728bd3220ec6710d3fe6b92a61b066dd6212dd4fe92693f2818f4e9798c03f2
  features.onnx: f12b9db3c6c76ac35ef91d2bab27e203e0dd0e51e1656f5a97db043736f61a2e
  saliency.onnx: 2fd438db30eff22ef19cca39436736b0b36c15dc02e15c2a964816a09fdadb35
  vocabulary.txt: 8990a063f4f37bba5e9529b75ed9ca2b7aff535ea1234e442a2f596b12d53235
