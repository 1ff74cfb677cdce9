defaults:
  - /stage/attention@_here_
  - _self_

name: korder
k: 4              # orders of neighbours; 4 and 5 are the paper's best on NELL-995, and ours elsewhere
b: 5              # order m keeps (m - 1) * b entities
rho: 0.5          # order m counts rho ** m; the value is ours
density: false    # choose k (at most the above) and b per entity, from its number of neighbours
gates: false      # learn the weights of the orders, starting from rho ** m
reverse_edges: false  # tails send messages to heads too; not in the paper
residual: added       # as in the paper; or concatenated: TransE's vectors, then messages that were trained without them
stages:
  encoder:
    network:
      encoder:
        name: korder
        k: ${model.k}
        b: ${model.b}
        rho: ${model.rho}
        density: ${model.density}
        gates: ${model.gates}
        reverse_edges: ${model.reverse_edges}
        residual: ${model.residual}
