width: 32
stages:
  train: {epochs: 8, batch_size: 256, lr: 0.3}
