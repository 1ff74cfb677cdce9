width: 32
stages:
  transe: {epochs: 4, batch_size: 128, shared_negatives: 64, lr: 0.03}
