# @package _global_
# Each paper's settings where they are known; else its predecessor's, or ours. The values are in tuned/.
schedule:
  name: paper
trainer:
  precision: 32-true
