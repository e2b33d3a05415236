"""The failure that a host reports in plain words."""


class HostError(Exception):
    """The message says what failed and how to go on."""
