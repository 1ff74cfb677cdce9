defaults:
  - /stage/embedding@_here_
  - _self_
  - optional /tuned/complex@_here_: ${schedule}
  - optional /tuned/complex/by_data@_here_: ${schedule}/${data}

name: complex
n3: 0.03
relation_loss: 0.5
stages:
  train:
    network: {encoder: {spread: 0.001}}
