"""`ocrfleet lock`: resolving a service's package changes, and pinning all else."""
