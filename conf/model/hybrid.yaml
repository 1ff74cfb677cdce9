# ComplEx, then the last stage. Under the quick schedule, the sizes follow from the data: kgbench/models/recipes.py.
defaults:
  - /stage/embedding@_here_
  - _self_
  - optional /tuned/hybrid@_here_: ${schedule}

name: hybrid
rerank: true
scorer: {name: complex}
n3: 0.03
relation_loss: 0.5
stages:
  train:
    network: {encoder: {spread: 0.001}}
    epochs: 40
    validate_every: 4
