name: train
note: ''
data:
  train:
  - corpus.tsv
  dev: []
  test: []
  direction: en-zh
  encoding: null
  clean: true
  script: simplified
  memory:
  - memory.tsv
  mono: []
  weights: []
tokenizer:
  vocabulary_size: 500
  shared: true
model:
  width: 16
  heads: 2
  feed_forward: 16
  encoder_layers: 1
  decoder_layers: 1
  dropout: 0.28
  norm_first: true
  norm_epsilon: 1.0e-06
  positions: rotary
  activation: relu
  bias: false
  tie_output: true
  max_length: 256
train:
  start_from: null
  grow_vocabulary: false
  rehearsal: 0.0
  anchor: 0.0
  time: null
  steps: 600
  epochs: null
  seed: 1
  batch_tokens: 128
  accumulate: 1
  optimizer: muon
  learning_rate: 0.0085
  muon_learning_rate: 0.0385
  betas:
  - 0.9
  - 0.98
  adam_epsilon: 1.0e-09
  weight_decay: 0.3
  schedule: linear
  warmup_steps: 10
  label_smoothing: 0.1
  clip_norm: 1.0
  augment: true
  lexicon_tying: true
  subword_dropout: 0.1
  sampled_softmax: 0.85
  validations: 15
  patience: 5
  device: auto
  precision: float32
  compile: false
  tensorboard: false
decoding:
  beam: 5
  length_penalty: 1.0
  rerank: true
  int8: false
