# Dense, and far from translations: ConvKB starts afresh, under heavy dropout, and trains the encoder with it.
filters: 48
end_to_end: true
stages:
  transe:
    epochs: 10
    loss: {temperature: 0.5}
  encoder:
    network: {encoder: {dropout: 0.3}}
    loss: {temperature: 0.5}
    lr: 0.003
    network_lr: null
    lr_halves_every: null
  convkb:
    network: {scorer: {dropout: 0.7, init: random}}
    epochs: 48
    validate_every: 4
    loss: {temperature: 1.0}
    lr: 0.01
    lr_halves_every: 12
    weight_decay: 1e-4
