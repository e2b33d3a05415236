"""Writing a file so that it is there whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ocrfleet.errors import FleetError


@contextmanager
def replacing(file: Path, advice: str = "") -> Iterator[BinaryIO]:
    """A stream that takes the file's place if the block succeeds. A link to the file stays a link."""
    target = file.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        target.parent.mkdir(exist_ok=True)
        with draft.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise FleetError(f"Cannot write {file}: {error.strerror}. {advice}".rstrip()) from None
    finally:
        with suppress(OSError):
            draft.unlink()
