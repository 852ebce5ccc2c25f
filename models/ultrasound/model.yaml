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
most_novelty: 0.205733
plain_caption: this is a view of the {class}
files:
  classifier.onnx: a1549419460e4213f5f7e5cdc4171ba4011eaef3ce7159eb9642a1b27229076a
  decoder-0.onnx: dc89b98a33844714fcd4200459378b445aa41b7f570edf89991c9cdd03238f79
  decoder-1.onnx: 62b78e50096999caf39a9ba1c2ffa1a7408058dd1e872dcd574dd472c254bc8e
  decoder-2.onnx: 749811a12bc3fd5474fd52a8cf3da85cf633ad8ee587f9ddce81c6f9b642a668
  decoder-3.onnx: 4419aaf1c6c781ce501eabbc6545a8d1f226732df03f4635075e7f68c557c52b
  decoder-4.onnx: f5a7aa439829cc2e35c347c9b7da32ece753d42792f2cb0ba0f731645e3555f7
  detail.onnx: abf0ebe5d1d3c97f65d1a41ef297c7988a1f2adc48e066b745a82045dbbc98c4
  encoder-0.onnx: 6371519b0f0525794d50c4f42658b4d61721bd9c193508f7f932c55a9b11ee90
  encoder-1.onnx: 2301f7ffaa1c3dc874c13520987db84492db00e6e57926cfef6edd1a48d809bd
  encoder-2.onnx: e31d36cae4e6aea5d0a81b6d4dd201a386e345ac79512f7e3a2643b9e03d65a5
  encoder-3.onnx: b5ef7daa7b191d332cd3d277de271b537caea0c0f510aab92bff3d5b65f8d060
  encoder-4.onnx: 97b234718d1a21c1b9e5b054f647619bece89de6ef7613f54153184e6f2e7bdc
  features.onnx: 71184b2517d784c5d8b131a398a2fdcf6b51383c7e86f86dffdd35d0e274dd2b
  saliency.onnx: fd0b2e2c17b55831b6d632e47f9ad652c1d2e882e5f69a18b02ffc3032c53ca1
  vocabulary.txt: 8990a063f4f37bba5e9529b75ed9ca2b7aff535ea1234e442a2f596b12d53235
