input_width: 200
width: 400
filters: 50
stages:
  transe: {loss: {margin: 1.0}}
  encoder: {loss: {margin: 1.0}, weight_decay: 1e-5}
  convkb: {epochs: 400, negatives: 10, weight_decay: 1e-5}
