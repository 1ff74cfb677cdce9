# Sparse graphs: far roots are worth joining, and few nodes lie between them.
k: 5
max_nodes: 12
stages:
  train: {epochs: 4, negatives: 8}
