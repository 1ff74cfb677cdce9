# The keys of a stage: one Trainer.fit, starting from the stage before. A model sets `network` and what else differs.
module: {name: contrastive}
end_to_end: false         # keep training the encoder of the stage before, instead of this stage's own
epochs: 20
validate_every: 2         # epochs; the last one is validated too
patience: null            # stop after this many validations in a row without a new best
batch_size: 256           # positives; null takes the whole graph in one step
by_query: false           # a row is a query with all its answers (KvsAll), and batch_size counts those
negatives: 32             # per positive
shared_negatives: 256     # per batch instead, where the sampler can share them; null never shares
loop_negatives: true      # (e, r, e) may be a negative
loss:
  name: softmax           # softmax, margin, logistic or adversarial
  temperature: 1.0        # softmax and adversarial
  margin: 1.0             # margin and adversarial
optimiser: adam           # or adagrad
lr: 0.01
network_lr: null          # for all but the entity table; null is `lr`
lr_halves_every: null     # epochs
lr_schedule: null         # cosine or linear: towards 0 over the stage's epochs, in place of halving
lr_warmup: null           # epochs in which the rate rises linearly
weight_decay: 0.0
row_updates: true         # on one device, update only the entity rows that a batch touched; false updates all
