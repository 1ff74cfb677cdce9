defaults:
  - /stage/embedding@_here_
  - _self_
  - optional /tuned/rotate@_here_: ${schedule}
  - optional /tuned/rotate/by_data@_here_: ${schedule}/${data}

name: rotate
stages:
  train: {optimiser: adam, lr: 0.01, epochs: 12, lr_halves_every: 3}
