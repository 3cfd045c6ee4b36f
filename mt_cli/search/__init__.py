"""Choosing an output, one token at a time."""
