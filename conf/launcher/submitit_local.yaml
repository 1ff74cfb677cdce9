# @package _global_
# What launcher=slurm does, on this machine: submitit's local executor starts every job at once. For trying it out.
defaults:
  - override /hydra/launcher: submitit_local

launcher: {name: slurm}
