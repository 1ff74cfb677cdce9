# The built-in graph. The public sets need no file here: the catalogue registers them.
name: family
size: 8000          # about how many facts
noise: 0.02        # share of random facts
confidence: false   # give each fact a confidence
inductive: false    # add a second graph of other people
