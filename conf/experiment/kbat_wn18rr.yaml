# @package _global_
defaults:
  - override /data: wn18rr
  - override /model: korder
