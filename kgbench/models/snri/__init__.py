"""SNRI (Xu et al. 2022) and GraIL: inductive link prediction from enclosing subgraphs.

Similarity-based negative sampling (SNS) works with any model, so it is in kgbench/negatives/similarity.py.
"""
