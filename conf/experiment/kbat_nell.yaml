# @package _global_
defaults:
  - override /data: nell-995
  - override /model: korder
