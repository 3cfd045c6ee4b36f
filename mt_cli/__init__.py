"""Train an English-to-Chinese Transformer, then translate and score with it."""
