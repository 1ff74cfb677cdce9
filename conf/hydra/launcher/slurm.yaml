# One Slurm array. A job that is pre-empted or out of time is queued again, and resumes from its last checkpoint.
# Every key of Hydra's submitit launcher can be set, as in launcher.partition=gpu.
defaults:
  - submitit_slurm

timeout_min: 120
max_num_timeout: 50
signal_delay_s: 30
cpus_per_task: 2
stderr_to_stdout: true
submitit_folder: ${hydra.sweep.dir}/launcher/%j
