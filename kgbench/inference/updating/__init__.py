"""Adding facts to a finished run and removing others, without training from the start."""
