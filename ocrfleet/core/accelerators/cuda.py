"""NVIDIA cards."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from ocrfleet.core import nvidia_smi
from ocrfleet.core.accelerators.base import Accelerator, Hardware, Launch
from ocrfleet.core.device import Device
from ocrfleet.core.findings import Problem
from ocrfleet.core.placement import parse_cpus
from ocrfleet.core.site import Service
from ocrfleet.core.snapshot import Machine
from ocrfleet.core.versions import is_older

FIELDS = "index,uuid,pci.bus_id,name,driver_version,memory.total,memory.used,memory.free,compute_cap,mig.mode.current"
# vLLM's own default for the share of a card that it takes.
DEFAULT_SHARE = 0.9
# In a card's row of the topology, the cores are the first cell that is only numbers.
NEAR_CPUS = re.compile(r"^GPU(\d+)\t.*?\t(\d+(?:[-,]\d+)*)(?=\t|$)", re.MULTILINE)


class Cuda(Accelerator):
    commands: ClassVar[Mapping[str, Sequence[str]]] = {
        "gpus": ["nvidia-smi", f"--query-gpu={FIELDS}", "--format=csv"],
        "gpu-apps": ["nvidia-smi", "--query-compute-apps=gpu_uuid,pid", "--format=csv"],
        "gpu-topology": ["nvidia-smi", "topo", "-m"],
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
        wanted = service.requires.driver
        found = next((device.driver for device in hardware.devices.values() if device.driver), None)
        if wanted and found and is_older(found, wanted):
            problem = f"the NVIDIA driver is {found}, but {service.recipe} needs {wanted} or later"
            yield Problem("driver", "run", problem, "Upgrade it")

    def check_chip(self, service: Service, device: Device) -> Iterator[Problem]:
        wanted, found = service.requires.compute_capability, device.compute_capability
        if wanted and found and is_older(found, wanted):
            problem = f"{device.name} has compute capability {found}, but {service.recipe} needs {wanted}"
            yield Problem("chip", "run", problem, "List it under exclude_devices")
        if device.mig:
            yield Problem("chip", "device", "MIG is on, and replicas take whole cards", "Turn MIG off")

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
            memory_gauge={"argv": query, "pattern": rf"^{number}, *(\d+)"},
        )
