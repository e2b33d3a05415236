"""Pinning and fetching what hosts need, on the controller."""

from ocrfleet.bundle.sources import Sources

__all__ = ["Sources"]
