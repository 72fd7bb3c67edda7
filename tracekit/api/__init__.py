"""A module per verb. `tracekit/__init__.py` exports the public names."""
