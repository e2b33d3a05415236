"""Pinning and fetching what hosts need, on the controller.

`Sources` is the way in. It pins each `Source` of `origins`, `packages` and `python` in a `Store`, which gets files
into the `Cache`, or, with `offline`, out of a bundle's `tar`. `locking` and `packing` are the commands built on it.
"""

from ocrfleet.bundle.sources import Sources

__all__ = ["Sources"]
