"""From a folder of runs to tables, plots, tests and verdicts."""
