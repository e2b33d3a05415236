"""What Huawei's npu-smi prints."""

import re
from functools import lru_cache

from ocrfleet.hardware.device import Device, DeviceList
from ocrfleet.text import pasted_lines

# A plain "910B" is the first generation, and an A3 calls itself just "Ascend910".
_GENERATIONS = {
    r"(Ascend ?)?910B[1-4]\w?(-\d+)?": "A2",
    r"Ascend ?910(_93\d\d\w*)?|910_93\d\d\w*": "A3",
    r"(Ascend ?)?310P\d?": "310P",
    r"(Ascend ?)?910(A|B|Pro[AB]|PremiumA)": "910",
    r"(Ascend ?)?950(PR|DT)(_\w+)?": "A5",
}
# vLLM does not run on the first generation, and the versions that the recipes lock are older than the A5.
_UNSUPPORTED = {"910", "A5"}
_HELD = "Stop the container that holds the chips, and check that this user may open /dev/davinci_manager."
_ERRORS = {
    r"ret is -8005\b": f"The driver's management interface did not start. {_HELD}",
    r"ret is -8020\b|because the device is used": f"The chips are in use elsewhere. {_HELD}",
    r"npu-smi.*(not found|No such file or directory$)|not found: npu-smi|npu-smi.*未找到命令": (
        "npu-smi is not installed, or not on PATH. Install the Ascend driver."
    ),
    r"npu-smi: error while loading shared libraries": (
        "The driver's libraries are out of reach. Add /usr/local/Ascend/driver/lib64/driver and "
        "/usr/local/Ascend/driver/lib64/common to LD_LIBRARY_PATH, or install the driver again."
    ),
    r"npu-smi.*Permission denied": "This user may not run npu-smi. Use root, or join the driver's group.",
    r"\bdcmi\b.*fail|DrvMng\w+ failed": "npu-smi cannot reach the driver. Check that it is loaded, and read dmesg.",
}
_BUS = re.compile(r"[0-9A-Fa-f]{4,8}:[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}\.\d|NA")
_NUMBER = r"(\d{1,10})"


def parse_info(text: str) -> DeviceList:
    """Read `npu-smi info`. Neither devices nor an error means that the text is something else."""
    lines = pasted_lines(text)
    # The name, the health and the memory cell of each card and chip.
    devices: dict[tuple[int, int], tuple[str, str, str]] = {}
    pids: dict[tuple[int, int], list[int]] = {}
    upper: tuple[int, str, str] | None = None
    begun = in_processes = lost = chipless = False
    idle: set[int] = set()
    last = ""
    for line in lines:
        if not line.startswith(("|", "+")):
            continue
        last = line
        if "|" not in line:
            continue
        # Only a bar proves that a cell is whole, so what follows the last one is dropped.
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if chipless:
            cells = _with_chip_number(cells, in_processes)
        if header := re.match(r"\|\s*(?:npu-smi\s|NPU\s+(ID\s*\|\s*)?Name)", line):
            # Of several runs in one paste, the last counts.
            devices, pids, idle, upper, begun, in_processes, lost = {}, {}, set(), None, True, False, False
            chipless = bool(header[1])
        elif len(cells) > 1 and cells[1].startswith("Process"):
            in_processes = True
        elif found := re.search(rf"No running processes found in NPU {_NUMBER}\s*\|", line):
            idle.add(int(found[1]))
        elif len(cells) > 1 and cells[1].isdecimal():
            if found := re.fullmatch(rf"{_NUMBER}\s+{_NUMBER} {_NUMBER}", f"{cells[0]} {cells[1]}"):
                pids.setdefault((int(found[1]), int(found[2])), []).append(int(found[3]))
        elif len(cells) > 1 and _BUS.fullmatch(cells[1]) and (found := re.fullmatch(rf"{_NUMBER}(\s+\d+)?", cells[0])):
            if upper:
                devices[upper[0], int(found[1])] = (*upper[1:], "".join(cells[2:3]))
            lost, upper = lost or not upper or len(cells) < 3, None
        elif len(cells) > 1 and (found := re.fullmatch(rf"{_NUMBER}\s+(\S.*)", cells[0])) and not in_processes:
            lost, upper = lost or upper is not None, (int(found[1]), found[2], cells[1])
    unlisted = in_processes and {card for card, _ in devices} - idle - {card for card, _ in pids}
    unclosed = not re.fullmatch(r"\+=[=+]*\+", last) or last.count("+") < 4
    return DeviceList(
        # Some drivers print this complaint about their log level above a sound table.
        error=_error([line for line in lines if not (devices and line.startswith("DrvMng"))]),
        devices=[_device(*key, *cells, pids.get(key, [])) for key, cells in devices.items()],
        truncated=(begun or bool(devices)) and bool(lost or upper or unlisted or unclosed or not devices),
    )


def _with_chip_number(cells: list[str], in_processes: bool) -> list[str]:
    """A row of the A5's table, which numbers no chips and gives the name a column, as the other tables have it."""
    if len(cells) < 2 or cells[1].startswith("Process"):
        return cells
    if in_processes:
        return [f"{cells[0]} 0", *cells[1:]]
    return [f"{cells[0]} {cells[1]}".strip() or "0", *cells[2:]]


@lru_cache
def _generation(name: str) -> str | None:
    return next((kind for pattern, kind in _GENERATIONS.items() if re.fullmatch(pattern, name)), None)


def _device(card: int, chip: int, name: str, health: str, usage: str, pids: list[int]) -> Device:
    # The last pair is HBM where the chip has any. The first generation shows its DDR before it.
    memory = re.search(rf"\b{_NUMBER}\s*/\s*{_NUMBER}$", usage)
    used, total = (int(memory[1]), int(memory[2])) if memory and int(memory[2]) else (None, None)
    generation = _generation(name)
    return Device(
        card=card,
        chip=chip,
        name=name,
        health=health or None,
        memory_used_mib=used,
        memory_total_mib=total,
        memory_free_mib=None if used is None or total is None else max(total - used, 0),
        pids=pids,
        supported=None if generation is None else generation not in _UNSUPPORTED,
        generation=generation,
    )


def _error(lines: list[str]) -> str | None:
    outside_the_table = [line for line in lines if line and not (line[0] in "|+" and line[-1] in "|+")]
    for pattern, meaning in _ERRORS.items():
        for line in outside_the_table:
            if re.search(pattern, line[:300]):
                return f'npu-smi says "{line[:300]}". {meaning}'
    return None


def parse_mapping(text: str) -> dict[tuple[int, int], int]:
    """Logical ids by card and chip, from `npu-smi info -m`. Management chips have none."""
    rows = (re.match(rf"{_NUMBER}\s+{_NUMBER}\s+{_NUMBER}\s+\S", line) for line in pasted_lines(text))
    if "Slot ID" in text:
        # An A5 lists card, slot and chip, and no logical id. The card's number serves to name it.
        return {(int(row[1]), int(row[3])): int(row[1]) for row in rows if row}
    return {(int(row[1]), int(row[2])): int(row[3]) for row in rows if row}


def parse_topology(text: str) -> dict[int, str]:
    """The CPUs near each NPU, such as "144-167", from `npu-smi info -t topo`."""
    cpus = r"\d+(?:-\d+)?(?:,\d+(?:-\d+)?)*"
    rows = (re.fullmatch(rf"NPU{_NUMBER}\s.*\s({cpus})", line) for line in pasted_lines(text))
    return {int(row[1]): row[2] for row in rows if row}
