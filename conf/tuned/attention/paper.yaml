# The published recipe. Values that differ by data set are NELL-995's here, and the others' in by_data/paper/.
default_negatives: uniform
input_width: 100
width: 200
filters: 500
loop_bias: false
end_to_end: false
stages:
  transe:
    epochs: 1000
    validate_every: 25
    batch_size: 1024
    negatives: 2
    shared_negatives: null
    loss: {name: margin, margin: 5.0}
    lr: 0.001
    lr_halves_every: null
    row_updates: false
  encoder:
    network:
      encoder: {dropout: 0.3, init: xavier, hide_targets: false}
    epochs: 3000
    validate_every: 100
    batch_size: null
    negatives: 2
    shared_negatives: null
    loss: {name: margin, margin: 5.0}
    lr: 0.001
    network_lr: null
    lr_halves_every: 500
    weight_decay: 5e-6
    row_updates: false
  convkb:
    network:
      encoder: {unit: false}
      scorer: {dropout: 0.3, init: random}
    epochs: 200
    validate_every: 5
    batch_size: 128
    negatives: 40
    shared_negatives: null
    loss: {name: logistic}
    lr: 0.001
    network_lr: null
    lr_halves_every: 25
    weight_decay: 5e-6
    row_updates: false
