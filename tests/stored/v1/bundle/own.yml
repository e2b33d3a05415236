version: 1
accelerator: cpu
