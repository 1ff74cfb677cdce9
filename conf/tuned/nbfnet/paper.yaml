# Zhu et al. 2021, as for the inductive splits.
aggregate: pna
stages:
  train:
    epochs: 20
    batch_size: 64
    negatives: 32
    shared_negatives: null
    loss: {name: adversarial, margin: 0.0, temperature: 0.5}
    lr: 0.005
    lr_halves_every: null
