# @package _global_
defaults:
  - override /data: fb-toy
  - override /model: rgcn
