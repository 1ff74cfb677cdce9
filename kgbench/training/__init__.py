"""Running one stage under Lightning: validation, checkpoints, progress."""
