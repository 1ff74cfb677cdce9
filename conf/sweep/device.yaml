# Precision and batch size. On a GPU, add trainer=gpu and trainer.precision=32,16.
shared: model=complex data=fb15k-237 seed=0,1,2
studies:
  - trainer.precision=32,bf16 model.stages.train.batch_size=256,1024,4096
