"""Using a finished run: predict, score, export."""
