width: 32
parts: 16
stages:
  train: {epochs: 6, validate_every: 3, batch_size: 128, shared_negatives: 64, lr: 0.02}
