"""Pinning and fetching what hosts need, on the controller."""
