"""The baselines, a file each. Their LightningModules are in modules.py."""
