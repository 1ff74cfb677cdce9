# @package _global_
defaults:
  - override /data: nl27k
  - override /model: passleaf
