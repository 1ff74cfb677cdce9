width: 32
dropout: 0.0
stages:
  train: {epochs: 6, batch_size: 128, lr: 0.03}
