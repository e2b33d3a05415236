"""Putting runtimes, weights and releases on a host, and taking them away."""
