name: popular
power: 0.75
