# It overfits here unless a query's answers compete, each in a pass of its own.
width: 256
dropout: 0.5
together: 1
spare_known: false
stages:
  train: {epochs: 20, batch_size: 1024, shared_negatives: 1024, lr: 0.002, lr_halves_every: 5}
