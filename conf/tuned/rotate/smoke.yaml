width: 32
stages:
  train: {epochs: 6, batch_size: 128, lr: 0.05}
