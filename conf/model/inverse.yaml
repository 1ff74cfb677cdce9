# The inverse-relation rule: where it scores well, a test set measures recall, not inference.
defaults:
  - /stage@stages.train: default
  - _self_

name: inverse
default_negatives: uniform
min_confidence: 0.5  # the share of a relation's facts whose reverse must be a fact of the other
stages:
  train:
    network: {name: inverse, min_confidence: "${model.min_confidence}"}
    epochs: 1
    batch_size: 256
    negatives: 1
    shared_negatives: null
