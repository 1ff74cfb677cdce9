stages:
  transe: {batch_size: 1024, validate_every: 4}
  encoder: {batch_size: 1024, epochs: 3}
  convkb: {batch_size: 1024}
