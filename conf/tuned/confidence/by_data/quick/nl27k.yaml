stages:
  train: {epochs: 24, batch_size: 512}
