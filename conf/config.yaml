# Every key of a run, with its default. Change one with key=value; docs/configuration.md explains the groups.
defaults:
  - _self_
  - model: korder  # first: Hydra reads this list backwards, and a model's tuned values need the choices below
  - negatives: null  # the model's default_negatives
  - data: family
  - schedule: quick
  - trainer: auto
  - override hydra/sweeper: grid
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
target: null        # the relation that you care about, or a list: held-out facts, trees and scores are then about it
test: true          # false stops after validation: for tuning
refit: false        # after evaluating, train again on all facts, and predict with that model. auto spares your own splits
rerank: ${model.rerank}  # end with the hybrid's last stage: rules and text, weighed by boosted trees
init_from: null     # a run, or a file of vectors by label, that the first stage's embeddings start from
run_dir: null       # default: runs/<model>-<data>-<identity>
sweep_dir: null     # the folder that holds default run folders, instead of runs/
reuse: true         # take finished stages from neighbouring run folders when everything about them matches

data:
  path: null        # a file of facts, a list or a glob of them, an archive, or a folder of train, valid and test files
  test_graph: null  # a second graph, of other entities, to test an inductive model on
  columns: null     # the head, relation and tail columns of that file, if their names are unusual
  encoding: null    # of text files, where their bytes do not settle it, such as cp1250
  na_values: null   # the texts that stand for an empty cell; [] is none. null asks about those that look so
  comments: null    # whether rows that start with # are comments; null tells by the other rows
  skip_incomplete: false  # leave out rows with an empty cell, and count them
  relation: null    # the relation of a file of pairs; by default, the file's name
  shared_ids: null  # whether equal numbers among the heads and the tails are one entity; null tells by the header
  symmetric: null   # the relations that have no direction, or all
  nodes: null       # a table, or a list of them, of ids with any of names, types and descriptions
  names: null       # a table of ids and their readable names
  seed: 0           # of the split, or of the built-in graph; apart from `seed`, so that seeds share their data
  valid: 0.1        # shares held out when kgbench makes the split
  test: 0.1
  missing: null     # the share of true facts that the graph is thought to lack, for probabilities; null is a sixth
  min_confidence: null  # keep only facts at least this sure, and drop their confidences

model:  # each model may set others
  paper: baselines           # whose dashboard shows it
  protocol: {name: ranking}  # what is measured, and what chooses the checkpoint
  rerank: false              # the default of rerank
  default_negatives: mixed   # the sampler, unless negatives=NAME chooses one
  spare_known: true          # the default of negatives.spare_known, where the sampler has that key
  gradient_clip: null        # the default of trainer.gradient_clip_val
  family: {inductive: false, confidence: false}  # the variant of the built-in graph that it gets

negatives:
  n: null           # negatives per positive, or per batch where shared; null keeps each stage's own
  share: true       # false draws per positive even in stages that share negatives across the batch
  likely_true: null # spare triples that a rule of at least this confidence, mined from training, calls true

reranker:  # the last stage, where rerank is true
  effort: 1.0         # scales the rules, the queries that it learns from, and the trees
  types: true         # read the entities' types, where they have any
  text: words         # of names and descriptions: none, words, or sentences, which downloads a model too
  sentence_model: sentence-transformers/all-MiniLM-L6-v2  # a name at Hugging Face, or a folder
  direct_edges: true  # false hides whether another fact joins the two entities

evaluation:
  memory_mb: 64         # for one chunk of scores
  selection_rows: 2000  # validation rows that choose the best checkpoint
  max_scores: 1e10      # a split that needs more is ranked on a seeded subset, under <split>/subset/
  full: false           # subgraph models: rank among all entities too, which is slow

trainer:
  devices: 1            # per node: GPUs, or CPU processes; or which GPUs, as [1]. They divide each batch among them
  num_nodes: 1
  strategy: auto        # ddp makes `devices: auto` two processes on a CPU; several devices always use DDP
  gpu_memory_gb: null   # use no more of a GPU than this
  workers: auto         # processes that prepare batches: a few beside a GPU if batches are slow, else none. The results are the same
  precision: auto       # 32, bf16 or 16 (GPU). auto is bf16 where the hardware has it natively; scores are always fp32
  deterministic: null   # true makes a GPU repeat its results, more slowly; warn only warns where it cannot
  max_epochs: null      # replaces the epochs of every stage
  max_time: null        # seconds or DD:HH:MM:SS for the whole command, evaluation included
  limit_train_batches: null
  accumulate_grad_batches: 1
  gradient_clip_val: ${model.gradient_clip}
  enable_progress_bar: true

wandb:
  mode: ${oc.env:WANDB_MODE,offline}  # offline, online or disabled
  project: ${oc.env:WANDB_PROJECT,kgbench}
  entity: ${oc.env:WANDB_ENTITY,null}
  group: ${oc.env:WANDB_RUN_GROUP,null}  # default: the name of sweep_dir

hydra:  # Hydra writes nothing unless it is asked to
  job: {name: kgbench, chdir: false, config: {override_dirname: {exclude_keys: [run_dir, sweep_dir]}}}
  output_subdir: null
  run: {dir: .}                  # any other is the default of run_dir
  sweep: {dir: runs, subdir: .}  # the default of sweep_dir; any other subdir is that of each job's run_dir
