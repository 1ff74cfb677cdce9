# Dense graphs: three hops reach nearly everything.
k: 2
stages:
  train: {epochs: 8, lr_halves_every: 3, weight_decay: 1e-5}
