"""Replicas, and the proxies before them."""
