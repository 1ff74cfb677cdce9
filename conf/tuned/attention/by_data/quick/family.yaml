stages:
  encoder: {lr: 0.003}
  convkb: {epochs: 8, lr: 0.003}
