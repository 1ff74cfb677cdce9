defaults:
  - /stage/embedding@_here_
  - _self_
  - optional /tuned/distmult@_here_: ${schedule}
  - optional /tuned/distmult/by_data@_here_: ${schedule}/${data}

name: distmult
n3: 0.04
stages:
  train:
    network: {encoder: {spread: 0.001}}
