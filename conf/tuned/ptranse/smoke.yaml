width: 32
stages:
  train: {epochs: 4, batch_size: 128, shared_negatives: 64, lr: 0.03}
