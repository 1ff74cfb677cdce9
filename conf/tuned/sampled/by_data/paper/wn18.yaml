width: 200
decomposition: basis
parts: 2
l2: 1e-4
stages:
  train: {epochs: 25, lr: 0.0005}
