"""From Hydra overrides to checked settings."""
