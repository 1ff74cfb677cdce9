defaults:
  - /stage/attention@_here_
  - _self_

name: korder
k: 4              # orders of neighbours
b: 5              # order m keeps (m - 1) * b entities
rho: 0.5          # order m counts rho ** m
density: false    # choose k (at most the above) and b per entity, from its number of neighbours
gates: false      # learn the weights of the orders, starting from rho ** m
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
