"""What the claims need beyond results.json."""

import pandas as pd

SOONER = "valid/epochs_to_error"
GIVEN_ERRORS = {"nl27k": 0.033, "ppi5k": 0.0038}  # a little above where the trials without semi-supervision ended


def epochs_to_error(folder):
    """One more than it trained, if it never got there."""
    history = pd.read_csv(folder.path / "metrics.csv")
    (errors,) = (history[key] for key in history if key.startswith("valid/") and key.endswith("/mse"))
    reached = history["epoch"][errors <= GIVEN_ERRORS[folder.read_results()["data/name"]]]
    return {SOONER: int(min(reached, default=len(history) + 1))}


MEASURES = {SOONER: epochs_to_error}
