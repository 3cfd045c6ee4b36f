"""Word lists and sentence patterns of the toy corpus."""
