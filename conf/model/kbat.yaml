defaults:
  - /stage/attention@_here_
  - _self_
  - optional /tuned/kbat@_here_: ${schedule}
  - optional /tuned/kbat/by_data@_here_: ${schedule}/${data}

name: kbat
auxiliary: partial  # two-hop edges: all, partial (two per source) or none. KBAT's on FB15k-237; ours on NELL-995
stages:
  encoder:
    network:
      encoder:
        name: kbat
        auxiliary: ${model.auxiliary}
