defaults:
  - /stage/attention@_here_
  - _self_
  - optional /tuned/kbat@_here_: ${data}

name: kbat
auxiliary: partial  # two-hop edges: all, partial (two per source) or none
stages:
  encoder:
    network:
      encoder:
        name: kbat
        auxiliary: ${model.auxiliary}
