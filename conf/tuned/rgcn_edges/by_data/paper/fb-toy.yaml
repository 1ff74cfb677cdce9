stages:
  train: {epochs: 625, batch_size: 300}
