"""The recording: its schema, the counter vocabulary, and writing and opening it."""
