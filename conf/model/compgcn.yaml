defaults:
  - /stage/embedding@_here_
  - _self_
  - optional /tuned/compgcn@_here_: ${schedule}
  - optional /tuned/compgcn/by_data@_here_: ${schedule}/${data}

name: compgcn
width: 128
layers: 1
composition: sub    # of a neighbour with its relation; or mult, or corr (circular correlation)
message_dropout: 0.1
dropout: 0.1        # after each layer
hide_targets: true  # a batch's own facts send no messages
scorer: {name: complex}
stages:
  train:
    network:
      encoder:
        name: compgcn
        layers: ${model.layers}
        composition: ${model.composition}
        message_dropout: ${model.message_dropout}
        dropout: ${model.dropout}
        hide_targets: ${model.hide_targets}
    optimiser: adam
    lr: 0.02
    epochs: 40
    lr_halves_every: 10
