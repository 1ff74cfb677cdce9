stages:
  train: {epochs: 20, validate_every: 4, batch_size: 512, shared_negatives: 512, lr_halves_every: 4}
