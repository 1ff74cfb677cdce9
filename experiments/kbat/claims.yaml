# The claims of the k-order paper. docs/sweeps.md has the format.
- &nell
  claim: k-order beats KBAT in every metric
  headline: k-order against KBAT
  data: nell-995
  shared: >-
    model=korder schedule=paper model.input_width=32 model.width=32 model.filters=16
    model.stages.transe.batch_size=8192 model.stages.transe.lr=0.02 model.stages.transe.epochs=60
    model.stages.transe.validate_every=20 model.stages.transe.lr_halves_every=20 model.stages.encoder.lr=0.005
    model.stages.encoder.network_lr=0.03 model.stages.encoder.epochs=240 model.stages.encoder.validate_every=40
    model.stages.encoder.lr_halves_every=120 model.stages.convkb.batch_size=2048 model.stages.convkb.lr=0.01
    model.stages.convkb.epochs=36 model.stages.convkb.validate_every=3 model.stages.convkb.lr_halves_every=7
  note: Seventeen one-seed trials on validation, most with k-order and the last with KBAT, chose the settings.
  arm: model.k=4
  than: model=kbat
  metric: [mrr, mr, hits@1, hits@3, hits@10]
  direction: better
  control: model=kbat
  longer: >-
    model.stages.encoder.epochs=720 model.stages.encoder.lr_halves_every=360 model.stages.convkb.epochs=108
    model.stages.convkb.lr_halves_every=21
- &one {<<: *nell, claim: k-order beats k = 1, headline: k-order against k = 1, than: model.k=1, metric: mrr}
- &kinship
  <<: *nell
  claim: k-order beats KBAT in Hits@3
  data: kinship
  seeds: 5
  shared: >-
    model=korder schedule=paper model.input_width=48 model.width=96 model.filters=16 model.stages.transe.lr=0.01
    model.stages.transe.epochs=40 model.stages.transe.validate_every=20 model.stages.encoder.lr=0.01
    model.stages.encoder.epochs=200 model.stages.encoder.validate_every=20 model.stages.encoder.lr_halves_every=80
    model.stages.convkb.batch_size=256 model.stages.convkb.lr=0.01 model.stages.convkb.epochs=40
    model.stages.convkb.lr_halves_every=10
  note: One trial with KBAT on validation chose the settings. Most entities are first-order neighbours of one another.
  metric: hits@3
  longer: >-
    model.stages.encoder.epochs=800 model.stages.encoder.lr_halves_every=320 model.stages.convkb.epochs=160
    model.stages.convkb.lr_halves_every=40
- {<<: *kinship, claim: k-order beats k = 1 in Hits@3, headline: k-order against k = 1, than: model.k=1}
- &sweep
  <<:
    - &scaled
      shared: >-
        model=korder schedule=paper model.input_width=32 model.width=32 model.filters=16
        model.stages.transe.batch_size=8192 model.stages.transe.lr=0.02 model.stages.transe.epochs=60
        model.stages.transe.validate_every=20 model.stages.transe.lr_halves_every=20
        model.stages.transe.loss.margin=2.8 model.stages.encoder.lr=0.005 model.stages.encoder.network_lr=0.03
        model.stages.encoder.epochs=180 model.stages.encoder.validate_every=20 model.stages.encoder.lr_halves_every=80
        model.stages.encoder.loss.margin=2.0 model.stages.convkb.batch_size=2048 model.stages.convkb.lr=0.01
        model.stages.convkb.epochs=16 model.stages.convkb.validate_every=2 model.stages.convkb.lr_halves_every=3
        model.stages.convkb.network.scorer.init=translation
      note: >-
        The margins shrink with the root of the width, as distances between unit vectors do, and ConvKB starts near
        TransE's score. Both shorten training. Fifteen one-seed trials on validation, most with k = 4 and b = 5, chose
        the settings. The scores are the whole model's, as the encoder's own reach only 78% of a long run's in this
        time.
      longer: >-
        model.stages.encoder.epochs=540 model.stages.encoder.lr_halves_every=240 model.stages.convkb.epochs=48
        model.stages.convkb.lr_halves_every=9
      headline: null
    - *nell
  claim: k = 4 is the best of 1 to 6
  than: model.k=1,2,3,5,6
  metric: mrr
- {<<: *sweep, claim: b = 5 is the best of 3 to 9, arm: model.b=5, than: "model.b=3,4,6,7,8,9"}
- {<<: *sweep, claim: "Choosing k and b by density helps (our extension)", arm: model.density=true, than: model.k=4, hours: 0.1}

# A diagnostic of the reference code's two faults. Its sampler exists only in plugin.py.
- &leak
  <<: *kinship
  claim: "Diagnostic: leaked negatives add to KBAT's score"
  headline: null
  note: &leaks >-
    Like KBAT's own code, negatives=leaky never draws a validation or test fact. Its scores are not results.
  arm: model=kbat negatives=leaky
  metric: mrr
- &ties
  <<: *kinship
  claim: "Diagnostic: optimistic ties add more than 0.001"
  headline: null
  arm: model=kbat
  metric: optimistic/mrr
  than_metric: mrr
  by: 0.001
- &leak_nell
  <<: *nell
  claim: "Diagnostic: leaked negatives add to KBAT's score"
  headline: null
  note: *leaks
  arm: model=kbat negatives=leaky
  metric: mrr
  hours: 0.2
- <<: *nell
  claim: "Diagnostic: optimistic ties add more than 0.001"
  headline: null
  arm: model=kbat
  metric: optimistic/mrr
  than_metric: mrr
  by: 0.001

- &only
  <<: *kinship
  claim: On Kinship, KBAT is ahead in the other metrics
  headline: null
  metric: [mrr, mr, hits@1, hits@10]
  direction: worse
- &classes {<<: *one, claim: k-order classifies triples best, headline: null, than: model=kbat, metric: classification/accuracy}
- {<<: *only, claim: "On Kinship, it does not classify best", metric: classification/accuracy}
- {<<: *one, claim: Sparse entities benefit, headline: null, metric: in_degree/0-3/mrr}
- {<<: *one, claim: Dense entities become similar, headline: null, metric: in_degree/16+/cosine, direction: higher}
- <<: [*scaled, *nell]
- {<<: *nell, data: fb15k-237, headline: null, note: null, hours: 1.3}
- &wn
  <<: *nell
  claim: k-order beats KBAT in Hits@3 and Hits@10
  data: wn18rr
  note: null
  headline: null
  metric: [hits@3, hits@10]
  hours: 0.6
- {<<: *classes, data: fb15k-237, note: null, hours: 1.3}
- {<<: *classes, data: wn18rr, note: null, hours: 0.6}
- &others
  claim: The k-order encoder beats R-GCN and CompGCN
  data: fb15k-237
  arm: model=korder
  than: [model=rgcn negatives=uniform, model=compgcn]
  metric: mrr
  direction: higher
  hours: 0.9
- {<<: *others, claim: KBAT beats R-GCN and CompGCN, arm: model=kbat, hours: 1}
