"""Which replicas are switched, and when."""
