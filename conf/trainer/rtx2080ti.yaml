# The papers' card. A larger one keeps to its limits too.
accelerator: gpu
precision: 16-mixed  # with loss scaling; the card has neither bf16 nor TF32
gpu_memory_gb: 11
