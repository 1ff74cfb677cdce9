input_width: 128
width: 128
stages:
  transe: {batch_size: 1024, epochs: 40, validate_every: 5, lr_halves_every: 8, loss: {temperature: 1.15}}
  encoder: {batch_size: 1024, epochs: 3, loss: {temperature: 1.15}}
  convkb: {batch_size: 1024}
