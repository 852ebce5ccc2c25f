# The captioner of Alsharid and others (2022). It wants a GPU. The widths of the ConvLSTM, the dense
# layers and the LSTM, the batch size and the fine-tuning's settings are our choice.
version: 1
backbone: { name: vgg16.tv_in1k, stage: -2, size: 224, grey: false }
tuning: { enabled: true, learning_rate: 0.0001, decoys: 0 }
features: { cache: false, augmented: 1 }
video: { reduce: null, channels: 64, pool: flatten, dense: 300 }
classifier: { epochs: 100, learning_rate: 0.0003 }
saliency: { channels: 64, epochs: 100, learning_rate: 0.001 }
captioner:
  # The paper starts from Word2vec: set `word2vec` to a file of its vectors.
  embedding: 300
  hidden: 300
  dropout: 0.5
  epochs: 1000
  patience: 28
  learning_rate: 0.01
  weight_decay: 0
  schedule: constant
evaluation:
  variants: { GL: { gaze: GL }, RG: { gaze: RG }, PG: { gaze: PG } }
