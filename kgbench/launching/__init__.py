"""Starting runs, one or many: Hydra's launchers and sweepers, and the processes that run the jobs."""
