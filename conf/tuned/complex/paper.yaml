# ComplEx-N3 (Lacroix et al. 2018), at rank 2,000.
default_negatives: all
width: 4000
loop_bias: false
n3: 0.05
relation_loss: 0.0
stages:
  train: {epochs: 100, validate_every: 3, batch_size: 100, lr: 0.1, row_updates: false}
