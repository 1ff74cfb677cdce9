# Sun et al. 2019, as for FB15k-237. Adam's rate falls tenfold half way there, and here by halves.
default_negatives: uniform
width: 2000
reciprocal: false
loop_bias: false
n3: 0.0
l2: 0.0
scorer: {name: rotate_moduli}
stages:
  train:
    network: {encoder: {unit: false, spread: 0.007}}
    epochs: 376
    validate_every: 38
    batch_size: 1024
    negatives: 256
    shared_negatives: null
    loss: {name: adversarial, margin: 9.0, temperature: 1.0}
    optimiser: adam
    lr: 0.00005
    lr_halves_every: 125
    row_updates: false
