"""A release: all that decides how an engine behaves, and what it is built from."""
