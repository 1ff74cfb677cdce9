# Tuned on validation for two cores. The values are the models' defaults and those in tuned/.
name: quick
