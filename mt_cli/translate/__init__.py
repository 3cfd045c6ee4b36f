"""The one text pipeline, above both engines."""
