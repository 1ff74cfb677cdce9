fill_from: 3
use_after: 4
ramp: 0.2
capacity: 20000
