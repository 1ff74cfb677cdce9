# Tuned on validation for two cores. The values are the models' defaults and the files in tuned/.
name: quick
