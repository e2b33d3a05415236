"""Filling a host's store of files."""
