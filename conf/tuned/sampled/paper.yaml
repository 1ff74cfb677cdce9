# Values that differ by data set are FB15k-237's here, and the others' in by_data/paper/.
width: 256
parts: 64
residual: false
scorer: distmult
l2: 7.8125e-5  # 2 λ / width, with λ = 0.01 on the mean square
gradient_clip: 1.0
stages:
  train:
    epochs: 5
    validate_every: 1
    negatives: 10
    shared_negatives: null
    loss: {name: logistic}
    lr: 0.0001
    lr_halves_every: null
    row_updates: false
