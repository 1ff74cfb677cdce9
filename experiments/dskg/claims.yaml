# The claims of DSKG, on the `quick` recipes. The sweeps dskg_* run their arms; docs/sweeps.md has the format.
- claim: DSKG reaches an MRR of about 0.34, taken as above 0.33
  data: fb15k-237
  arm: model=dskg
  than: 0.33
  metric: test/mrr
  direction: higher
- claim: DSKG beats ConvE
  data: fb15k-237
  arm: model=dskg
  than: model=conve
  metric: test/mrr
  direction: higher
- claim: The relation loss helps
  data: fb15k-237
  shared: model=dskg
  arm: model.ablation=none
  than: model.ablation=nr
  metric: test/mrr
  direction: higher
- claim: Without a recurrent step it is worst
  data: fb15k-237
  shared: model=dskg
  arm: model.ablation=ns
  than: model.ablation=none,nre,g2,g4,nr
  metric: test/mrr
  direction: lower
- claim: Separate cells beat shared ones, even without enhancement
  data: fb15k-237
  shared: model=dskg
  arm: model.ablation=nre
  than: model.ablation=g2,g4
  metric: test/mrr
  direction: higher
- claim: Enhancement lowers the mean rank
  data: fb15k-237
  shared: model=dskg
  arm: model.ablation=none
  than: model.ablation=nre
  metric: test/mr
  direction: lower
