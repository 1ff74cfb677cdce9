accelerator: auto  # a CUDA GPU if there is one
