"""From settings, through the stages of a model, to a run folder."""
