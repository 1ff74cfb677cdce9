# Every GPU of the node, or else two CPU processes.
accelerator: auto
strategy: ddp
devices: auto
