defaults:
  - /stage/embedding@_here_
  - _self_
  - optional /tuned/rotate@_here_: ${schedule}
  - optional /tuned/rotate/by_data@_here_: ${schedule}/${data}

name: rotate
stages:
  train:
    # Unconstrained, the entities' lengths learn the training facts by heart.
    network: {encoder: {unit: true}}
    loss: {temperature: 0.15}
    optimiser: adam
    lr: 0.01
    epochs: 40
    lr_halves_every: 8
