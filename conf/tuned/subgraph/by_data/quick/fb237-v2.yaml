defaults:
  - /tuned/subgraph/by_data/quick/fb237-v1@_here_
  - _self_

stages:
  train: {epochs: 4, lr_halves_every: 1}
