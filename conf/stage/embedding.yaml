# What the models of one scorer and one stage share. Any of them can be trained in any regime.
defaults:
  - default@stages.train
  - _self_

default_negatives: loguniform
spare_known: false
width: 256          # real numbers per embedding
reciprocal: true    # each relation has a reverse, which answers its head queries
loop_bias: true     # a learned number per relation for the score of (e, r, e)
l2: 0.0
n3: 0.0
relation_loss: 0.0  # the weight of predicting each fact's relation too
scorer: {name: "${model.name}"}
stages:
  train:
    network:
      name: embedding
      encoder: {name: table, width: "${model.width}"}
      scorer: ${model.scorer}
      reciprocal: ${model.reciprocal}
      loop_bias: ${model.loop_bias}
      l2: ${model.l2}
      n3: ${model.n3}
      relation_loss: ${model.relation_loss}
    epochs: 60
    validate_every: 5
    batch_size: 256
    shared_negatives: 1024
    optimiser: adagrad
    lr: 0.1
