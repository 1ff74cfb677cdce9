input_width: 50
stages:
  encoder: {epochs: 3600}
  convkb:
    network: {scorer: {dropout: 0.0}}
    weight_decay: 1e-5
