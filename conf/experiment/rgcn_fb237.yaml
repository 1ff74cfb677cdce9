# @package _global_
defaults:
  - override /data: fb15k-237
  - override /model: rgcn
