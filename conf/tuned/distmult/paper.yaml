# Yang et al. 2015.
default_negatives: uniform
width: 100
reciprocal: false
loop_bias: false
n3: 0.0
l2: 0.0001
relation_loss: 0.0
stages:
  train:
    network: {encoder: {unit: true, spread: null}}
    epochs: 100
    validate_every: 10
    batch_size: 27212  # a tenth of FB15k-237
    negatives: 2
    shared_negatives: null
    loss: {name: margin, margin: 1.0}
    lr: 0.1
    row_updates: false
