"""The request filter, which runs inside each engine's server, with that Python's standard library alone."""
