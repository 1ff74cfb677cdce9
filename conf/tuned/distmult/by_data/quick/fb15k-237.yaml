stages:
  train: {epochs: 20, validate_every: 4, batch_size: 512}
