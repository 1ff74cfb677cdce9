defaults:
  - /stage@stages.transe: default
  - _self_
  - optional /tuned/transe@_here_: ${schedule}

name: transe
width: 96
stages:
  transe:
    network:
      name: embedding
      encoder: {name: table, width: "${model.width}", unit: true}
      scorer: {name: transe}
    lr_halves_every: 5
