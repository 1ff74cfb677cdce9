"""Many runs from one command: what they are, where they run, and how a search chooses them."""
