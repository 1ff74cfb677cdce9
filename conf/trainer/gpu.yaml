accelerator: gpu  # CUDA, or else Apple's
