name: loguniform
spare_known: false  # true leaves a query's other training answers out of its negatives
