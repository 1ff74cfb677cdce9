spare_known: false
