# The keys of a sweep as a whole. Those of its runs are in config.yaml.
defaults:
  - _self_
  - launcher: basic
  - sweeper: grid
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

job: 0  # which of the sweep's jobs a launched process runs
sweep:
  shared: ""     # overrides of every job
  studies: [""]  # each is a line of overrides, whose combinations are jobs

hydra:
  job: {name: kgbench}
  output_subdir: null
  sweep: {subdir: .}
