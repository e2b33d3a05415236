"""The command that a failure ends with, where its own message names none."""

import re
from collections.abc import Sequence

from ocrfleet.cli.output import Declined
from ocrfleet.errors import FleetError, InputError

NAMES_COMMAND = re.compile(r"(?<![\w/.-])ocrfleet (\w+)")
DOCTOR, STATUS = "ocrfleet doctor", "ocrfleet status"
# After work that failed. `doctor` looks at the hosts and names causes.
AFTER_FAILURE = {
    "plan": "mend what is listed, and run ocrfleet plan again",
    "doctor": "follow the remedies, and run ocrfleet doctor again",
    "verify": "ocrfleet doctor for causes, or ocrfleet plan for what a deploy would repair",
    "ocr": "run the same ocrfleet ocr again, which reads only what is missing",
    "lock": "mend that, and run ocrfleet lock again",
    "bundle": "mend that, and run ocrfleet bundle again",
    "init": "mend that, and run ocrfleet init again",
    "inspect": "ocrfleet diagnose with the same file",
    "diagnose": "ocrfleet doctor, which asks the hosts themselves",
    "lab": "ocrfleet lab down",
    **dict.fromkeys(("exec", "reboot", "logs", "history", "usage", "releases", "prometheus", "key"), STATUS),
}


class Refused(SystemExit):
    """Preflight has stopped the run, and has printed each remedy."""


def next_step(
    words: Sequence[str], commands: Sequence[str], error: FleetError | SystemExit, site_file: str
) -> str | None:
    """`words` are the program's arguments."""
    command, text = next((word for word in words if word in commands), ""), str(error)
    if any(name in commands for name in NAMES_COMMAND.findall(text.rpartition("\n")[2])):
        return None
    if isinstance(error, Refused):
        return f"mend what is listed, and run the same ocrfleet {command} command again"
    if isinstance(error, Declined) or not command:
        return None
    if (error.code if isinstance(error, SystemExit) else error.exit_code) != InputError.exit_code:
        return AFTER_FAILURE.get(command, DOCTOR)
    if command != "init" and re.search(rf"{re.escape(site_file)}:", text):
        return "correct the file, and run ocrfleet validate"
    return f"ocrfleet {command} --help"
