accelerator: mps  # an Apple GPU
