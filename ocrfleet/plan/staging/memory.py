"""How much of a host's memory a pipeline may take, and how much of a card's a replica leaves to others."""

from ocrfleet.release.model import Release
from ocrfleet.site.argv import MEMORY_FLAG, flags_by_name

PIPELINES_PERCENT = 50


def installed(total: int) -> int:
    """MemTotal, rounded up to a size that machines are built with: 16, 20, 24, 28 or 32 GiB, and so on.

    The kernel keeps a few percent for itself, a little more or less after each boot, and that must restart no replica.
    """
    step = 1 << max(total.bit_length() - 3, 0)
    return -(-total // step) * step


def pipeline_cap(total: int | None, replicas: int) -> int | None:
    """Bytes for each of a host's pipeline replicas, in whole MiB."""
    return total and installed(total) * PIPELINES_PERCENT // 100 // replicas >> 20 << 20


def others_memory(release: Release, total_mib: int | None) -> int | None:
    """The most MiB that may be in use on a shared card when one more engine starts. In whole GiB, to stay the same."""
    words = flags_by_name(release.flags).get(f"--{MEMORY_FLAG}")
    if release.per_device == 1 or not words or not total_mib:
        return None
    return int(total_mib * (1 - float(words[1]))) >> 10 << 10
