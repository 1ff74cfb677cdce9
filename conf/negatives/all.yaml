# Every entity, in every step: with the softmax loss, this is 1-vs-all training.
name: all
spare_known: ${model.spare_known}  # leave a query's other training answers out of its negatives
