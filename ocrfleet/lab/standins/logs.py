"""Log lines in vLLM's format."""

import os
import time
from contextlib import suppress


def emit(text: str, prefix: str = "", core: int | None = None) -> None:
    """Write each line of `text` as the API server or, given its pid, as the engine core."""
    process = f"(EngineCore_DP0 pid={core})" if core else f"(APIServer pid={os.getpid()})"
    # Unbuffered and in one piece, since threads and the signal handler all log.
    with suppress(OSError):
        os.write(1, "".join(f"{process} {prefix}{line}\n" for line in text.splitlines()).encode(errors="replace"))


def log(level: str, source: str, text: str, core: int | None = None) -> None:
    emit(text, f"{level} {time.strftime('%m-%d %H:%M:%S')} [{source}] ", core)


def traceback(file: str, function: str, error: str) -> str:
    path = os.path.join(os.path.dirname(__file__), file)
    return f'Traceback (most recent call last):\n  File "{path}", line 857, in {function}\n{error}'
