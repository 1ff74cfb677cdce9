infomax: 5.0
