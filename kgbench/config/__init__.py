"""From overrides to checked settings. Only `compose` knows Hydra."""
