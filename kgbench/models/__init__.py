"""Training recipes: the stages of each model and the LightningModule that runs one."""
