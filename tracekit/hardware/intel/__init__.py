"""Intel GPUs, through Level Zero."""
