max_share: 0.5
spare_known: true  # the graph is dense
