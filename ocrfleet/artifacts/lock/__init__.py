"""Pins and wheel locks, and `ocrfleet lock`."""
