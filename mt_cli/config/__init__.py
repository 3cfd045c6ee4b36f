"""Settings: the schema, which is the only home of defaults, and how files and options fill it."""
