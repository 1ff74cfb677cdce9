"""What the claims need beyond results.json."""

import pandas as pd

PRECISION = "test/beam/precision@100000"


def precision(folder):
    curve = pd.read_csv(folder.path / "tables" / "precision-test.csv", index_col="n")
    return {PRECISION: curve.loc[100_000, "precision"]}


MEASURES = {PRECISION: precision}
