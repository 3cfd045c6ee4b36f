# The paper's model at the smaller size that tutorials use. It learns the toy corpus in about two minutes.
# For your own pairs, give --data and a larger budget, such as --time 20m.
note: >-
  This model knows only the toy corpus's few hundred words. For real text, add `--data YOUR_PAIRS.tsv --time 20m`
  to the command that trained it.
data:
  train: ../data/toy/train.tsv
  dev: ../data/toy/dev.tsv
  test: ../data/toy/test.tsv
tokenizer:
  shared: false
model:
  width: 128
  heads: 8
  feed_forward: 512
  encoder_layers: 4
  decoder_layers: 4
  dropout: 0.1
  norm_first: false
  positions: sinusoid
  bias: true
  tie_output: false
train:
  steps: 800
  batch_tokens: 768
  optimizer: adamw
  schedule: inverse_sqrt
  warmup_steps: 200 # the paper's 4,000 are for a run of 100,000 steps
  learning_rate: 2e-3 # the peak, at the end of the warm-up
  validations: 4
  weight_decay: 0
  augment: false
  sampled_softmax: 0
