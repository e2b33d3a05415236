"""Failures that users see as one message and an exit code, never as a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class FleetError(Exception):
    """The work failed. The message says what, where, and how to go on."""

    exit_code = 1


class InputError(FleetError):
    """A file or an argument is wrong, and nothing was changed."""

    exit_code = 2


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Say in every failure what it is about."""
    try:
        yield
    except FleetError as error:
        raise type(error)(f"{subject}: {error}") from None
