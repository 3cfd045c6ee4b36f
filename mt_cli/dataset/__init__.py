"""From clean pairs to batches: the vocabulary, the token cache and the batch order. No torch."""
