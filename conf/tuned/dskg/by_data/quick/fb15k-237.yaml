# It overfits here. The noise of few negatives, and of a dropout mask for every triple, is what helps.
width: 320
dropout: 0.5
input_dropout: 0.4
together: 1
stages:
  train: {epochs: 32, batch_size: 1024, shared_negatives: 512, lr: 0.002, lr_halves_every: 7}
