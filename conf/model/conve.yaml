defaults:
  - /stage/embedding@_here_
  - _self_
  - optional /tuned/conve@_here_: ${schedule}
  - optional /tuned/conve/by_data@_here_: ${schedule}/${data}

name: conve
width: 129  # the last number is the entity's bias
scorer: {rows: 4, filters: 16, input_dropout: 0.1, filter_dropout: 0.0, dropout: 0.1}
stages:
  train:
    network: {encoder: {unit: true}}
    optimiser: adam
    lr: 0.01
    epochs: 40
    lr_halves_every: 10
