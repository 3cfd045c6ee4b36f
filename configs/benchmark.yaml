# The fixed shape at which `scripts/benchmark.py throughput` compares training speed. Give it a corpus with --data.
tokenizer:
  vocabulary_size: 4000
  shared: false
model:
  width: 256
  heads: 4
  feed_forward: 1024
  encoder_layers: 3
  decoder_layers: 3
  dropout: 0.2
train:
  steps: 150
  batch_tokens: 2048
  optimizer: adamw
  learning_rate: 2e-3
  subword_dropout: 0
  sampled_softmax: 0
  validations: 1
