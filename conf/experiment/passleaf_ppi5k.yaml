# @package _global_
defaults:
  - override /data: ppi5k
  - override /model: passleaf
