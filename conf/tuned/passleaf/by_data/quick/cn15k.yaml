# DistMult is symmetric, so without a loop bias an entity is its own best answer.
loop_bias: true
ranking: 0.02
