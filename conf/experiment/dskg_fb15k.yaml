# @package _global_
defaults:
  - override /data: fb15k
  - override /model: dskg
