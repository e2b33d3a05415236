"""`inspect`: judge a saved output of npu-smi or nvidia-smi."""

import sys
from typing import Annotated

import typer

from ocrfleet.cli.output import JsonOption, print_json, print_table
from ocrfleet.errors import FleetError, InputError
from ocrfleet.hardware.device import DeviceList
from ocrfleet.hardware.saved_output import read_saved
from ocrfleet.text import encoding_of

MAX_BYTES = 4 << 20


def inspect(
    file: Annotated[str, typer.Argument(help="The saved output, or - for standard input.")],
    as_json: JsonOption = False,
) -> None:
    """Judge saved `npu-smi info` or `nvidia-smi --format=csv` output."""
    try:
        reading = read_saved(_read(file))
    except InputError as error:
        if as_json:
            print_json(DeviceList(error=str(error)).model_dump())
        raise InputError(f"{'standard input' if file == '-' else file}: {error}") from None
    if as_json:
        print_json(reading.model_dump())
    elif reading.devices:
        _print_devices(reading)
    if reading.truncated:
        print("The output was cut short: devices, values and processes may be missing.", file=sys.stderr)
    if reading.error:
        raise FleetError(reading.error)


def _read(file: str) -> str:
    try:
        with sys.stdin.buffer if file == "-" else open(file, "rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"It cannot be read: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise InputError("It is larger than 4 MiB, the limit. Save one run of the tool.")
    # The tools print ASCII, so what does not decode is a prompt, a remark, or a no-break space in a code page.
    encoding = encoding_of(data)
    if encoding != "utf-8-sig":
        return data.decode(encoding, "ignore")
    return data.decode(encoding, "replace").replace("\ufffd", " ")


def _print_devices(reading: DeviceList) -> None:
    verdicts = {True: "yes", False: "no", None: "unknown"}
    print_table(
        ["CARD", "CHIP", "NAME", "HEALTH", "USED MiB", "TOTAL MiB", "PIDS", "SUPPORTED"],
        (
            [
                device.card,
                device.chip,
                device.name,
                device.health,
                device.memory_used_mib,
                device.memory_total_mib,
                ",".join(map(str, device.pids)) or None,
                verdicts[device.supported],
            ]
            for device in reading.devices
        ),
    )
