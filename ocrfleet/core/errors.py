"""Failures that users see as one message and an exit code, never as a traceback."""


class FleetError(Exception):
    """The work failed. The message says what, where, and how to go on."""

    exit_code = 1


class InputError(FleetError):
    """A file or an argument is wrong, and nothing was changed."""

    exit_code = 2
