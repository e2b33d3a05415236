"""Standalone programs that checks send to hosts as text."""
