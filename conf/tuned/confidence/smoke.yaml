width: 32
stages:
  train: {epochs: 12, validate_every: 4, batch_size: 128, negatives: 4, lr: 0.03}
