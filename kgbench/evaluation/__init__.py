"""The one ranker, the protocols around it and the trivial baselines."""
