width: 500
parts: 100
l2: 4e-5
