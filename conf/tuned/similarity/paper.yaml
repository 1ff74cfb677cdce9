uniform_mix: 0.0
