"""Plain PyTorch: scorers, encoders, networks and losses, each kernel beside its definition."""
