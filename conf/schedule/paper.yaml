# @package _global_
# As published. The values are in tuned/.
schedule:
  name: paper
trainer:
  precision: 32-true
