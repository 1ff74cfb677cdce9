stages:
  train: {epochs: 6, validate_every: 1, batch_size: 4096, shared_negatives: 1024, lr: 0.01, lr_halves_every: 2}
