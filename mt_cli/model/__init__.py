"""The Transformer of "Attention Is All You Need". Start at `transformer.py`.

Axis letters: B sentences, S source length, T target length, L either length, Q queries, K keys,
D the model's width, H heads, E a head's width (D / H), F the feed-forward's width, V the vocabulary.
In training, [B, L] is one axis with no padding in it; `packing.py` does that, and no other file here knows.
"""
