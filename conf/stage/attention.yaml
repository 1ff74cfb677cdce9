# What korder, kbat and convkb share: TransE, an attention encoder, then ConvKB. Being controls of one another, they
# also share the tuned values in tuned/attention/.
defaults:
  - default@stages.transe
  - default@stages.encoder
  - default@stages.convkb
  - _self_
  - optional /tuned/attention@_here_: ${schedule}
  - optional /tuned/attention/by_data@_here_: ${schedule}/${data}

input_width: 96     # of TransE's vectors
width: 96           # of the encoder's and ConvKB's
filters: 16
end_to_end: false   # ConvKB's stage keeps training the encoder, not only the vectors that it gave
stages:
  transe:
    network:
      name: embedding
      encoder: {name: table, width: "${model.input_width}", unit: true}
      scorer: {name: transe}
    lr_halves_every: 6
  encoder:
    network:
      name: embedding
      encoder:
        input_width: ${model.input_width}
        width: ${model.width}
        heads: 2
        dropout: 0.3
        init: identity
        hide_targets: true
      scorer: {name: transe}
    epochs: 4
    lr: 0.001
  convkb:
    network:
      name: embedding
      encoder: {name: table, width: "${model.width}", unit: true}
      scorer: {name: convkb, filters: "${model.filters}", dropout: 0.0, init: translation}
    end_to_end: ${model.end_to_end}
    epochs: 4
    lr: 0.001
