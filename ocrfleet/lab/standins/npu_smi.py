"""A simulated `npu-smi`."""

import os

from .cards import Json, fail_if_told, in_container, read_inventory

THIN = f"+{'-' * 27}+{'-' * 15}+{'-' * 52}+"
THICK = THIN.replace("-", "=")
NO_ACCESS = "DrvMngGetConsoleLogLevel failed. (g_conLogLevel=3)\ndcmi module initialize failed. ret is -8005"
IN_USE = "dcmi model initialized failed, because the device is used. ret is -8020"


def main(argv: list[str]) -> int:
    inventory = read_inventory()
    fail_if_told(inventory)
    if not os.access("/dev/davinci_manager", os.R_OK | os.W_OK):
        print(NO_ACCESS)
        return 187
    # Root on the host itself is exempt, and spares each call the import.
    if os.geteuid() or in_container():
        from .npu_driver import open_chips

        if open_chips(len(inventory["cards"])) is not None:
            print(IN_USE)
            return 172
    views = {"info": table, "info -m": mapping, "info -l": listing, "info -t topo": topology}
    view = views.get(" ".join(argv))
    if view is None:
        print(f"The lab's npu-smi knows only: {', '.join(views)}.")
        return 1
    print("\n".join(view(inventory)))
    return 0


def table(inventory: Json) -> list[str]:
    driver = inventory["driver"]
    if any(card["name"].startswith("310P") for card in inventory["cards"]):
        return duo_table(inventory)
    lines = [
        f"+{'-' * 96}+",
        f"| npu-smi {driver:<25}Version: {driver:<53}|",
        THIN,
        _row("NPU   Name", "Health", "Power(W)    Temp(C)           Hugepages-Usage(page)"),
        _row("Chip", "Bus-Id", "AICore(%)   Memory-Usage(MB)  HBM-Usage(MB)"),
        THICK,
    ]
    for index, card in enumerate(inventory["cards"]):
        memory = f"{card['used_mib']:<5}/ {card['total_mib']}"
        lines += [
            _row(f"{card['id']:<6}{card['name']}", card["health"], "92.0        39                0    / 0"),
            _row("0", f"0000:{0xC1 + index:02X}:00.0", f"0           0    / 0          {memory}"),
            THICK,
        ]
    lines += [THIN, _row("NPU     Chip", "Process id", f"{'Process name':<25}| Process memory(MB)"), THICK]
    for card in inventory["cards"]:
        rows = [
            _row(f"{card['id']:<8}0", str(held["pid"]), f"{held['name'][:15].replace(':', ''):<25}| {held['mib']}")
            for held in card["processes"]
        ]
        lines += [*(rows or [f"| No running processes found in NPU {card['id']:<61}|"]), THICK]
    return lines


def duo_table(inventory: Json) -> list[str]:
    """A 310P has no HBM, and the two chips of an Atlas 300I Duo share one `id`."""
    driver, chips = inventory["driver"], inventory["cards"]
    lines = [
        f"+{'-' * 96}+",
        f"| npu-smi {driver:<25}Version: {driver:<53}|",
        THIN,
        _row("NPU     Name", "Health", "Power(W)     Temp(C)         Hugepages-Usage(page)"),
        _row("Chip    Device", "Bus-Id", "AICore(%)    Memory-Usage(MB)"),
        THICK,
    ]
    for index, chip in enumerate(chips):
        memory = f"{chip['used_mib']:<5}/ {chip['total_mib']}"
        lines += [
            _row(f"{chip['id']:<8}{chip['name']}", chip["health"], "NA           47              0     / 0"),
            _row(f"{chip.get('chip', 0):<8}{index}", f"0000:{0x81 + chip['id']:02X}:00.0", f"0            {memory}"),
            THIN if any(later["id"] == chip["id"] for later in chips[index + 1 :]) else THICK,
        ]
    lines += [THIN, _row("NPU     Chip", "Process id", f"{'Process name':<25}| Process memory(MB)"), THICK]
    for number in dict.fromkeys(chip["id"] for chip in chips):
        rows = [
            _row(f"{number:<8}{chip.get('chip', 0)}", str(held["pid"]), f"{'VLLMEngineCor':<25}| {held['mib']}")
            for chip in chips
            for held in chip["processes"]
            if chip["id"] == number
        ]
        lines += [*(rows or [f"| No running processes found in NPU {number:<61}|"]), THICK]
    return lines


def mapping(inventory: Json) -> list[str]:
    rows: list[tuple[object, ...]] = [("NPU ID", "Chip ID", "Chip Logic ID", "Chip Name")]
    for index, card in enumerate(inventory["cards"]):
        chip = card.get("chip", 0)
        rows.append((card["id"], chip, index, f"Ascend {card['name']}"))
        if all(later["id"] != card["id"] for later in inventory["cards"][index + 1 :]):
            rows.append((card["id"], chip + 1, "-", "Mcu"))
    return ["\t" + " ".join(f"{cell:<30}" for cell in row) for row in rows]


def listing(inventory: Json) -> list[str]:
    lines = [f"\t{'Total Count':<31}: {len(inventory['cards'])}"]
    for card in inventory["cards"]:
        lines += ["", f"\t{'NPU ID':<31}: {card['id']}", f"\t{'Chip Count':<31}: 1"]
    return lines


def topology(inventory: Json) -> list[str]:
    names = [f"NPU{card['id']}" for card in inventory["cards"]]
    lines = [" " * 7 + "".join(f"{name:<11}" for name in names) + "CPU Affinity"]
    for name, card in zip(names, inventory["cards"], strict=True):
        links = ["X" if other == name else "HCCS" for other in names]
        lines.append("".join(f"{cell:<11}" for cell in (name, *links)) + card["affinity"])
    return [*lines, "", "Legend:", "", "  X    = Self", "  HCCS = Connection traversing HCCS."]


def _row(first: str, second: str, third: str) -> str:
    return f"| {first:<26}| {second:<14}| {third:<51}|"
