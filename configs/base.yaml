# The toy corpus: a model in well under a minute, to see everything work.
note: >-
  This model knows only the toy corpus's few hundred words. For real text, run
  `mt train --config tatoeba.yaml`, or `mt train --data YOUR_PAIRS.tsv`.
data:
  train: ../data/toy/train.tsv
  dev: ../data/toy/dev.tsv
  test: ../data/toy/test.tsv
train:
  steps: 400
  batch_tokens: 768
