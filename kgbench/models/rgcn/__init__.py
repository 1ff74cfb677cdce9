"""R-GCN with k-order neighbourhood sampling (Liu, Xie and Zhou), and its untyped controls."""
