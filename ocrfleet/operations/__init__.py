"""pyinfra operations: each yields commands only where a host differs from the plan."""
