"""Bundles: gathering, writing and reading them."""
