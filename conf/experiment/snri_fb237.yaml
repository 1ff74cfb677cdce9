# @package _global_
defaults:
  - override /data: fb237-v1
  - override /model: snri
