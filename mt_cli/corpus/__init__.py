"""Reads, cleans and splits sentence pairs: files in, a training corpus out."""
