"""Trials: a new release on some of a service's replicas, which stays so until it is promoted or rolled back."""
