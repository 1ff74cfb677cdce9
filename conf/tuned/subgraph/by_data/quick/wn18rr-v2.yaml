defaults:
  - /tuned/subgraph/by_data/quick/wn18rr-v1@_here_
  - _self_

stages:
  train: {epochs: 3, validate_every: 1, negatives: 4, lr_halves_every: 1}
