# @package _global_
defaults:
  - override /data: wn18rr-v1
  - override /model: snri
