input_width: 32
width: 32
filters: 4
stages:
  transe: {epochs: 3, shared_negatives: 64}
  encoder: {epochs: 1, shared_negatives: 64}
  convkb: {epochs: 1, shared_negatives: 64}
