"""Tables, plots and W&B logging."""
