"""What nvidia-smi prints as CSV with a header."""

import csv
import re
from collections.abc import Iterator

from ocrfleet.hardware.device import Device, DeviceList
from ocrfleet.text import pasted_lines

_ERRORS = {
    r"Driver/library version mismatch": (
        "The driver's libraries were upgraded while the old kernel module is loaded. Reboot the host."
    ),
    r"No devices were found": "The driver sees no card. Check lspci, and that the cards are not bound to vfio.",
    r"is not a valid field to query": "The driver is too old to know that field. Upgrade it to 525 or later.",
    r"couldn.t communicate with the NVIDIA driver|NVML: Driver Not Loaded": (
        "The kernel module is not loaded. Run modprobe nvidia, or install the driver for this kernel."
    ),
    r"Unable to determine the device handle|GPU is lost\.": (
        "A card has fallen off the bus. Look for Xid 79 in dmesg, check its power and seating, and reboot."
    ),
    r"Failed to initialize NVML: Unknown Error": (
        "Access to the devices was lost, as happens to containers after systemctl daemon-reload. "
        "Restart the container, or run on the host."
    ),
    r"Failed to initialize NVML|NVIDIA-SMI (has failed|couldn.t find)": (
        "nvidia-smi cannot reach the driver. Check its installation, and this user's access to /dev/nvidia*."
    ),
    r"nvidia-smi.*(not found|No such file|未找到命令)|not found: nvidia-smi": (
        "nvidia-smi is not installed, or not on PATH. Install the NVIDIA driver."
    ),
}
_ALIASES = {"gpu_name": "name", "gpu_uuid": "uuid"}
_COLUMN = re.compile(r"([a-z][\w.]*(?: \w+)*|)(?: ?\[[^\]]*\])?")
_GPU_COLUMNS = {"index", "name", "uuid", "memory.total", "memory.used", "memory.free", "compute_cap"}
_FAULT = re.compile(r"\[?(GPU is lost|GPU requires reset|ERR!)\]?")
# What the last cell looks like when it is whole, for output that ends without a line break.
_WHOLE = {
    "compute_cap": r"\d+\.\d",
    "uuid": r"GPU-[0-9a-f-]{36}",
    "mig.mode.current": "Enabled|Disabled",
    "driver_version": r"\d+\.\d+\.\d\d",
    "gpu_recovery_action": "None",
}

Row = dict[str, str]


def parse_gpus(text: str, apps: str = "") -> DeviceList:
    """Read `--query-gpu` output, with pids from `--query-compute-apps=gpu_uuid,pid` output.

    Neither devices nor an error means that the text is something else.
    """
    lines = pasted_lines(text)
    rows = list(_rows(lines))
    pids: dict[str, list[int]] = {}
    for row, _ in (*_rows(pasted_lines(apps + "\n")), *rows):
        if "uuid" in row and (pid := _number(row.get("pid", ""))) is not None:
            pids.setdefault(row["uuid"], []).append(pid)
    devices: dict[int, Device] = {}
    truncated = False
    for row, whole in rows:
        if "pid" in row:
            continue
        truncated |= not whole
        card = _number(row["index"]) if "index" in row else len(devices)
        if card is not None and (whole or row.get("name")):
            devices[card] = _device(card, row, pids.get(row.get("uuid", ""), []))
    return DeviceList(error=_error(lines), devices=list(devices.values()), truncated=truncated)


def _cells(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return []


def _header(line: str) -> tuple[list[str], str] | None:
    """The columns and their separator, which is not a comma once a spreadsheet has saved the file."""
    separator = max(",;\t", key=line.count)
    columns = [_COLUMN.fullmatch(cell.lower()) for cell in _cells(line, separator)]
    names = [_ALIASES.get(column[1], column[1]) for column in columns if column]
    if len(names) < len(columns) or not _GPU_COLUMNS & set(names):
        return None  # A prompt's command line names columns too.
    return names, separator


def _rows(lines: list[str]) -> Iterator[tuple[Row, bool]]:
    """Each row by column, and whether it is whole. A cell that may have been cut is left empty."""
    columns: list[str] = []
    separator = ","
    has_units = any(re.search(r"\d MiB", line) for line in lines)
    for number, line in enumerate(lines, 1):
        if not line:
            continue
        cells = _cells(line, separator)
        if header := _header(line):
            columns, separator = header
        elif columns and any(cells) and not line.startswith("```") and not _error([line]):
            unended = number == len(lines)
            short = len(cells) < len(columns)
            if short and len(cells) == 1 and not (unended and re.fullmatch(r"[\w .:/-]+", line)):
                continue  # A prompt, or a remark.
            if len(cells) > len(columns) and "pid" not in columns:
                cells = [""]  # Its cells cannot be told apart.
            column = columns[min(len(cells), len(columns)) - 1]
            closed = re.fullmatch(rf"\[.*\]|.* (MiB|W|%|MHz)|{_WHOLE.get(column, 'N/A')}", cells[-1])
            # An editor ends a cut line when it saves it, but cannot give back the unit.
            suspect = _is_read(column) if unended else has_units and column.startswith("memory.")
            doubtful = short or (suspect and not closed)
            if doubtful and not closed:
                cells[-1] = ""
            yield dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False)), not doubtful and any(cells)


def _is_read(column: str) -> bool:
    return column in _GPU_COLUMNS or column in _WHOLE or column == "pid"


def _number(cell: str) -> int | None:
    found = re.fullmatch(r"([0-9]{1,10})(?:\.0)?(?: ?MiB)?", cell)
    return int(found[1]) if found else None


def _known(row: Row, column: str) -> str | None:
    cell = row.get(column, "")
    return None if cell in ("", "N/A") or cell.startswith("[") else cell


def _health(row: Row) -> str:
    for column, cell in row.items():
        # A card that cannot give its power limit still works. One that cannot give its name or memory does not.
        if _FAULT.fullmatch(cell) or (cell == "[Unknown Error]" and column in _GPU_COLUMNS):
            return cell.strip("[]")
    if (action := _known(row, "gpu_recovery_action")) not in (None, "None"):
        return f"Needs recovery: {action}"
    if _number(row.get("ecc.errors.uncorrected.volatile.total", "")):
        return "Uncorrected ECC errors"
    return "OK"


def _device(card: int, row: Row, pids: list[int]) -> Device:
    total, used, free = (_number(row.get(f"memory.{kind}", "")) for kind in ("total", "used", "free"))
    # The difference counts the driver's reserve as used, so it stands in only for a column that was not asked for.
    if "memory.used" not in row and total is not None and free is not None:
        used = total - free
    capability = re.fullmatch(r"([0-9]{1,3})\.[0-9]", row.get("compute_cap", ""))
    return Device(
        card=card,
        name=_known(row, "name") or "unknown",
        health=_health(row),
        memory_used_mib=used,
        memory_total_mib=total,
        memory_free_mib=free,
        pids=list(dict.fromkeys(pids)),
        supported=int(capability[1]) >= 8 if capability else None,
        uuid=_known(row, "uuid"),
        driver=_known(row, "driver_version"),
        compute_capability=capability[0] if capability else None,
        mig=row.get("mig.mode.current") == "Enabled",
    )


def _error(lines: list[str]) -> str | None:
    for pattern, meaning in _ERRORS.items():
        for line in lines:
            if re.search(pattern, line[:300]):
                return f'nvidia-smi says "{line[:300]}". {meaning}'
    return None
