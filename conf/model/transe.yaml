defaults:
  - /stage@stages.transe: default
  - _self_
  - optional /tuned/transe@_here_: ${schedule}
  - optional /tuned/transe/by_data@_here_: ${schedule}/${data}

name: transe
width: 96
loop_bias: true  # a learned number per relation for the score of (e, r, e)
stages:
  transe:
    network:
      name: embedding
      loop_bias: ${model.loop_bias}
      encoder: {name: table, width: "${model.width}", unit: true}
      scorer: {name: transe}
    lr_halves_every: 5
