"""What a service takes from the controller as it is, with no pin: its secrets and its hooks."""

import os

from ocrfleet.errors import InputError
from ocrfleet.site.model import Service
from ocrfleet.text import unix_lines

MOST_BYTES = 64 << 10


def secret_values(service: Service) -> dict[str, str]:
    values = {name: os.environ.get(variable, "") for name, variable in service.secrets.items()}
    for name, value in values.items():
        if not value or not value.isprintable() or len(value.encode()) > MOST_BYTES:
            fault = "is not one line of printable text, of at most 64 KiB" if value else "is unset or empty"
            variable = service.secrets[name]
            raise InputError(f"{service.name}: env.{name} comes from the variable {variable}, which {fault}. Set it.")
    return values


def hook_texts(service: Service) -> dict[str, str]:
    texts = {}
    for when, file in (each for each in service.hooks if each[1]):
        where = f"{service.name}: hooks.{when}: {file}"
        try:
            if file.stat().st_size > MOST_BYTES:
                raise InputError(f"{where} is larger than 64 KiB, the limit. Let it call a program on the host.")
            texts[when] = unix_lines(file.read_bytes().decode("utf-8-sig"))
        except OSError as error:
            raise InputError(f"{where} cannot be read: {error.strerror}.") from None
        except UnicodeError:
            raise InputError(f"{where} is not UTF-8 text. Name a script, and save it as UTF-8.") from None
    return texts
