# Jobs side by side on this machine, with its cores and GPUs divided among them.
defaults:
  - joblib

n_jobs: -1  # one per GPU, or else one per core
batch_size: "1"
pre_dispatch: n_jobs
