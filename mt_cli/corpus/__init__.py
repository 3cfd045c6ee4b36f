"""Reads, cleans and splits sentence pairs. Start at `prepare_corpus` in `split.py`."""
