"""NVIDIA cards."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import ClassVar

from ocrfleet.core import nvidia_smi, versions
from ocrfleet.core.accelerators.base import Accelerator, Hardware, Launch
from ocrfleet.core.compatibility import UNTRIED, declared_stack
from ocrfleet.core.device import Device
from ocrfleet.core.findings import Problem
from ocrfleet.core.placement import parse_cpus
from ocrfleet.core.site import Service
from ocrfleet.core.snapshot import Machine
from ocrfleet.core.stacks import LOWEST_CAPABILITY, NEWEST_CAPABILITY, PTX_CAPABILITY, TOOLKITS, Toolkit

FIELDS = "index,uuid,pci.bus_id,name,driver_version,memory.total,memory.used,memory.free,compute_cap,mig.mode.current"
# vLLM's own default for the share of a card that it takes.
DEFAULT_SHARE = 0.9
# In a card's row of the topology, the cores are the first cell that is only numbers.
NEAR_CPUS = re.compile(r"^GPU(\d+)\t.*?\t(\d+(?:[-,]\d+)*)(?=\t|$)", re.MULTILINE)
# Every card asks the same few questions.
is_older = lru_cache(versions.is_older)


def _toolkit(service: Service) -> Toolkit | None:
    stack = declared_stack(service)
    return TOOLKITS[stack.cuda] if stack and stack.cuda else None


class Cuda(Accelerator):
    commands: ClassVar[Mapping[str, Sequence[str]]] = {
        "gpus": ["nvidia-smi", f"--query-gpu={FIELDS}", "--format=csv"],
        "gpu-apps": ["nvidia-smi", "--query-compute-apps=gpu_uuid,pid", "--format=csv"],
        "gpu-topology": ["nvidia-smi", "topo", "-m"],
    }
    files: ClassVar[Mapping[str, Sequence[str]]] = {
        "podman-gpus": ["/etc/cdi/*nvidia*", "/var/run/cdi/*nvidia*"],
        "docker-gpus": ["/etc/nvidia-container-runtime/config.toml"],
    }
    nodes = ("/dev/nvidia[0-9]*", "/dev/nvidiactl", "/dev/nvidia-uvm")

    def hardware(self, machine: Machine, wanted: Sequence[int]) -> Hardware:
        gpus = machine.commands["gpus"]
        if gpus.status == 127:
            return Hardware({}, problems=[Problem("driver", "run", "there is no nvidia-smi", "Install the driver")])
        reading = nvidia_smi.parse_gpus(gpus.output, machine.commands["gpu-apps"].output)
        problems = []
        if reading.error or gpus.status:
            cause = (reading.error or gpus.output).strip().rstrip(".")
            problems.append(Problem("smi", "host", f"nvidia-smi fails: {cause}", "Repair the host"))
        topology = machine.commands.get("gpu-topology")
        near = {
            int(number): parse_cpus(cpus) for number, cpus in NEAR_CPUS.findall(topology.output if topology else "")
        }
        return Hardware({device.card: device for device in reading.devices}, near, problems)

    def check_host(self, service: Service, machine: Machine, hardware: Hardware) -> Iterator[Problem]:
        toolkit = _toolkit(service)
        floors = (service.requires.driver, toolkit.driver if toolkit else None)
        wanted = max(filter(None, floors), key=versions.version_key, default=None)
        found = next((device.driver for device in hardware.devices.values() if device.driver), None)
        if wanted and found and is_older(found, wanted):
            problem = f"the NVIDIA driver is {found}, but {service.recipe} needs {wanted} or later"
            yield Problem("driver", "run", problem, "Upgrade it")

    def check_chip(self, service: Service, device: Device) -> Iterator[Problem]:
        wanted, found = service.requires.compute_capability, device.compute_capability
        if wanted and found and is_older(found, wanted):
            problem = f"{device.name} has compute capability {found}, but {service.recipe} needs {wanted}"
            yield Problem("chip", "run", problem, "List it under exclude_devices")
        elif found:
            yield from self._check_capability(service, device, found)
        if device.mig:
            yield Problem("chip", "device", "MIG is on, and replicas take whole cards", "Turn MIG off")

    def check_container(self, engine: str, machine: Machine) -> Iterator[Problem]:
        if not machine.files.get(f"{engine}-gpus"):
            step = " and run nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml" if engine == "podman" else ""
            problem = f"{engine} cannot pass a GPU into a container"
            yield Problem("container", "run", problem, f"Install the NVIDIA Container Toolkit{step}")

    def _check_capability(self, service: Service, device: Device, found: str) -> Iterator[Problem]:
        toolkit, card = _toolkit(service), f"{device.name} has compute capability {found}"
        if not toolkit:
            return
        if is_older(found, LOWEST_CAPABILITY) and not service.requires.compute_capability:
            yield Problem("chip", "warning", f"{card}, so no bfloat16 and no FlashAttention", UNTRIED)
        elif is_older(NEWEST_CAPABILITY, found.partition(".")[0]):
            yield Problem("chip", "warning", f"{card}, which is newer than the compatibility table", UNTRIED)
        elif not is_older(found, PTX_CAPABILITY) and device.driver and is_older(device.driver, toolkit.ptx_driver):
            problem = f"{card}, for which the driver compiles vLLM's kernels, and {device.driver} may be too old to"
            yield Problem("driver", "warning", problem, f"Upgrade it to {toolkit.ptx_driver} if engines fail to start")

    def memory_needed(self, service: Service, device: Device) -> int:
        # vLLM refuses to start with less free than its share of the total.
        share = service.serve.get("gpu-memory-utilization", DEFAULT_SHARE)
        share = share if isinstance(share, int | float) else DEFAULT_SHARE
        return max(service.requires.memory_mib, int(share * (device.memory_total_mib or 0)))

    def launch(self, machine: Machine, number: int, device: Device) -> Launch:
        query = ["nvidia-smi", "--query-gpu=index,memory.used", "--format=csv,noheader,nounits"]
        return Launch(
            # vLLM 0.13 reads this as a number, so no UUID. In bus order, CUDA counts as nvidia-smi does.
            env={"CUDA_DEVICE_ORDER": "PCI_BUS_ID", "CUDA_VISIBLE_DEVICES": str(number)},
            # CUDA makes /dev/nvidia-uvm through this setuid program, which a hardened unit cannot use.
            before=["/usr/bin/nvidia-modprobe -c 0 -u"],
            container_env={"CUDA_VISIBLE_DEVICES": "0"},
            container_options={"docker": [f"--gpus=device={number}"], "podman": [f"--device=nvidia.com/gpu={number}"]},
            memory_gauge={"argv": query, "pattern": rf"^{number}, *(\d+)"},
        )
