data: {train: corpus.tsv, memory: memory.tsv}
model: {width: 16, heads: 2, feed_forward: 16, encoder_layers: 1, decoder_layers: 1}
train: {steps: 600, batch_tokens: 128, precision: float32}
decoding: {int8: false}
