fill_from: 20
use_after: 30
ramp: 0.02
capacity: 10000000
