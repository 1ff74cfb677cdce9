filters: 50
stages:
  transe: {loss: {margin: 1.0}}
  encoder: {loss: {margin: 1.0}, weight_decay: 1e-5}
  convkb: {weight_decay: 1e-6}
