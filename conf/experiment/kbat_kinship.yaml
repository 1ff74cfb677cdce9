# @package _global_
defaults:
  - override /data: kinship
  - override /model: korder
