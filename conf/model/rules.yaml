# The hybrid's last stage alone. It has no embeddings, so it serves other graphs of the same relations.
name: rules
rerank: true
default_negatives: uniform  # it draws none
protocol: {name: inductive, select: mrr, rows: 500}
stages: {}
