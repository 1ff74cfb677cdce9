# @package _global_
defaults:
  - override /data: wn18
  - override /model: rgcn
