"""Byte counts, for people."""


def size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"


def megabytes(count: int) -> str:
    """For figures that must be seen to move, or to differ, which tenths of a gigabyte would hide."""
    return f"{count / 1e6:,.{1 if count < 1e7 else 0}f} MB"
