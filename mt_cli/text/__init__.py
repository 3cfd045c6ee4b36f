"""Text without tensors: the tokenizer and the rules of written Chinese and English."""
