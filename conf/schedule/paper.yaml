# @package _global_
# As published. The values are in tuned/.
defaults:
  - override /negatives: uniform

schedule:
  name: paper
trainer:
  precision: 32-true
