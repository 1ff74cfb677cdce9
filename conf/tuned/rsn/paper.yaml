# The sizes of Guo et al. 2019. Their loss is noise-contrastive; this is the sampled softmax.
width: 256
layers: 2
dropout: 0.5
input_dropout: 0.0
tied: false
length: 3
stages:
  train:
    epochs: 200
    validate_every: 5
    patience: 5
    batch_size: 2048
    shared_negatives: 2048
    lr: 0.0001
    lr_halves_every: null
    row_updates: false
