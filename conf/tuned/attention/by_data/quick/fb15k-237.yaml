stages:
  transe: {batch_size: 1024, epochs: 12, validate_every: 4, lr: 0.003, lr_halves_every: 3}
  encoder: {batch_size: 2048, epochs: 2, lr_halves_every: 1}
  convkb: {batch_size: 1024, epochs: 3}
