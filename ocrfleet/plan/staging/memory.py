"""How much of a host's memory a pipeline may take."""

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
