"""Fused CPU kernels. Each module holds the plain PyTorch definition too: the test oracle, and the path elsewhere."""
