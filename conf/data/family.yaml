# The built-in graph. The public sets need no file here: the catalogue registers them.
name: family
size: 8000          # about how many facts
noise: 0.02        # share of random facts
confidence: ${model.family.confidence}  # give each fact a confidence
inductive: ${model.family.inductive}  # add a second graph of other people
