width: 512
n3: 0.05
relation_loss: 4.0
