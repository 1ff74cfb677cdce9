name: loguniform
spare_known: ${model.spare_known}  # leave a query's other training answers out of its negatives
