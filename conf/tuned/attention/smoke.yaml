input_width: 32
width: 32
filters: 4
stages:
  transe: {epochs: 4, batch_size: 128, shared_negatives: 64, lr: 0.03}
  encoder: {epochs: 1, shared_negatives: 64}
  convkb: {epochs: 1, shared_negatives: 64}
