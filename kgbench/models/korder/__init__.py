"""k-order sampling with graph attention (Liu, Yao and Chen 2024), and its baselines KBAT and ConvKB.

network.py is the k-order encoder, attention.py its attention layer, and sampling.py draws the k-order neighbours.
"""
