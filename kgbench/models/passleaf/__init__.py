"""PASSLEAF (Chen et al. 2021), UKGE and the calibrated recipe: embeddings of uncertain knowledge graphs.

The pool of samples is in kgbench/negatives/pool.py.
"""
