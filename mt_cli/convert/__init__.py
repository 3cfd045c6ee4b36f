"""Our Transformer to and from other formats."""
