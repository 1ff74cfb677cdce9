"""Predict the missing facts of a knowledge graph."""
