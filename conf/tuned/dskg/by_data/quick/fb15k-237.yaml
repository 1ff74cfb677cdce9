# It overfits here. The noise of few negatives, and of a dropout mask for every triple, is what helps.
dropout: 0.5
together: 1
stages:
  train: {epochs: 18, batch_size: 1024, shared_negatives: 512, lr: 0.002}
