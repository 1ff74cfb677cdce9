width: 384
stages:
  train: {epochs: 16, validate_every: 2, batch_size: 512, shared_negatives: 512, lr_halves_every: 3}
