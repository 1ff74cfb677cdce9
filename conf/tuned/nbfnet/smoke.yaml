width: 32
layers: 2
stages:
  train: {epochs: 1, batch_size: 32, shared_negatives: 64, lr: 0.02}
