# @package _global_
defaults:
  - override /data: cn15k
  - override /model: passleaf
