# What korder, kbat and convkb share: TransE, an attention encoder, then ConvKB. Being controls of one another, they
# also share the tuned values in tuned/korder.yaml.
defaults:
  - default@stages.transe
  - default@stages.encoder
  - default@stages.convkb
  - _self_
  - optional /tuned/attention@_here_: ${schedule}
  - optional /tuned/attention/by_data@_here_: ${schedule}/${data}

paper: kbat
input_width: 96     # of TransE's embeddings
width: 96           # of the encoder's and ConvKB's
filters: 16
loop_bias: true     # a learned number per relation for the score of (e, r, e)
end_to_end: false   # ConvKB's stage keeps training the encoder, not only the embeddings that it gave
stages:
  transe:
    network:
      name: embedding
      loop_bias: ${model.loop_bias}
      encoder: {name: table, width: "${model.input_width}", unit: true}
      scorer: {name: transe}
    lr_halves_every: 5
  encoder:
    network:
      name: embedding
      loop_bias: ${model.loop_bias}
      encoder:
        input_width: ${model.input_width}
        width: ${model.width}
        heads: 2
        dropout: 0.5
        init: identity        # starts from TransE's geometry; or xavier
        hide_targets: true    # removes a batch's own triples from the graph that encodes it
      scorer: {name: transe}
    epochs: 4
    validate_every: 1
    lr: 0.0003
    network_lr: 0.001
    lr_halves_every: 2
  convkb:
    network:
      name: embedding
      loop_bias: ${model.loop_bias}
      encoder: {name: table, width: "${model.width}", unit: true}
      scorer:
        name: convkb
        filters: ${model.filters}
        dropout: 0.5
        init: translation     # starts near TransE's score; or random
    end_to_end: ${model.end_to_end}
    epochs: 4
    validate_every: 1
    loss: {temperature: 2.0}
    lr: 0.0003
    lr_halves_every: 2
