# sweeper=optuna: Optuna's TPE chooses among the values, on validation alone. With none, it searches each stage's lr.
defaults:
  - grid

trials: 20
together: 1   # trials that are chosen at once, for a launcher to run side by side
metric: null  # such as hits@10; default: the first that the model's task reports
seed: 0       # of the search
