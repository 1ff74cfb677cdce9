# Every combination of the listed values. Unlike Hydra's `basic`, it checks every job first, and outlives a failed one.
_target_: hydra_plugins.kgbench_sweeper.KgbenchSweeper
params: {}     # key -> values, as for `basic`
shared: ""     # overrides of every job
studies: [""]  # each is a line of overrides, whose combinations are jobs
