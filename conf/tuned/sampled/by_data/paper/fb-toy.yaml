width: 200
parts: 40
l2: 1e-4
stages:
  train: {epochs: 30, batch_size: 64}
