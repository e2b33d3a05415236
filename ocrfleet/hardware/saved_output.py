"""A saved or pasted output of either vendor's tool."""

import re

from ocrfleet.errors import InputError
from ocrfleet.hardware import npu_smi, nvidia_smi
from ocrfleet.hardware.device import DeviceList
from ocrfleet.text import pasted_lines

_NPU = "`npu-smi info`"
_GPU = (
    "`nvidia-smi --query-gpu=index,uuid,name,driver_version,compute_cap,mig.mode.current,"
    "memory.total,memory.used,memory.free --format=csv`"
)
_OTHER_OUTPUTS = {
    r"Chip Logic ID": ("the id map of `npu-smi info -m`", _NPU),
    r"CPU Affinity": ("a topology table", f"{_NPU} or {_GPU}"),
    r"^(NPU ID|Total Count)\s*:": ("a listing of `npu-smi info -l` or `-t`", _NPU),
    r"^\| NVIDIA-SMI": ("the table view of nvidia-smi, which cuts names and lacks the compute capability", _GPU),
    r"^GPU \d+: ": ("the list of `nvidia-smi -L`", _GPU),
    r"^NVIDIA-SMI version": ("the output of `nvidia-smi --version`", _GPU),
    r"NVSMI LOG|<nvidia_smi_log": ("the report of `nvidia-smi -q`", _GPU),
    r"(^|, ?)pid(,|$)": ("a list of processes, not of cards", _GPU),
    r"^(index|name|uuid|timestamp),": ("a CSV header with no row that fits it: it was cut short or edited", _GPU),
    r",.*(GPU-|NVIDIA|GeForce|Tesla|MiB)|^\d+, ": ("CSV without its header, so the columns are unknown", _GPU),
}


def read_saved(text: str) -> DeviceList:
    """The devices or the tool's error. Any other text is an InputError that says what to run."""
    ascend, nvidia = npu_smi.parse_info(text), nvidia_smi.parse_gpus(text)
    plain = "\n".join(line[:300] for line in pasted_lines(text))
    if ascend.devices:
        # The manual of version 22 shows no process table. In later ones its absence is a cut.
        older = re.search(r"npu-smi (1\d|2[0-2])\.", plain)
        return ascend if older or "Process" in plain else ascend.model_copy(update={"truncated": True})
    for reading in (nvidia, ascend):
        if reading.devices or reading.error:
            return reading
    if ascend.truncated or nvidia.truncated:
        tool = _NPU if ascend.truncated else _GPU
        raise InputError(f"The output was cut short before its first device. Save all of {tool}.")
    for pattern, (kind, command) in _OTHER_OUTPUTS.items():
        if re.search(pattern, plain, re.MULTILINE):
            raise InputError(f"This is {kind}. Save the output of {command} instead.")
    problem = "This names no device: it is another output, or was cut short" if plain.strip() else "This is empty"
    raise InputError(f"{problem}. Save the output of {_NPU} or {_GPU}.")
