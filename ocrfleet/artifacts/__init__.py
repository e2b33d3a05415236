"""Pinning and fetching what hosts need, on the controller.

`Sources` is the way in. It pins each `Source` of `origins`, `packages` and `python` in a `Store`, which gets files
into the `Cache`, or, with `bundle.offline`, out of a bundle. `lock` and `bundle` hold the commands built on it.
"""

from ocrfleet.artifacts.sources import Sources

__all__ = ["Sources"]
