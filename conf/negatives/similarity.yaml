defaults:
  - _self_
  - optional /tuned/similarity@_here_: ${schedule}
  - optional /tuned/similarity/by_data@_here_: ${schedule}/${data}

name: similarity
share: false              # each positive has its own pool
k: 4                      # hops from the replaced entity
uniform_mix: 0.9          # chance that a negative is uniform instead
adjacency: same_relation  # which edges the hops follow; or any_relation
max_pool: 4096            # a larger pool keeps its nearest entities
