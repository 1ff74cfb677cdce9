defaults:
  - /stage/embedding@_here_
  - _self_
  - optional /tuned/conve@_here_: ${schedule}
  - optional /tuned/conve/by_data@_here_: ${schedule}/${data}

name: conve
width: 129  # the last number is the entity's bias
scorer: {rows: 8, filters: 16, input_dropout: 0.2, filter_dropout: 0.1, dropout: 0.3}
stages:
  train: {optimiser: adam, lr: 0.003, epochs: 12, lr_halves_every: 3}
