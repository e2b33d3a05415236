"""NVIDIA cards."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from ocrfleet.hardware import nvidia_smi, versions
from ocrfleet.hardware.compatibility import declared_stack, stack_of
from ocrfleet.hardware.device import Device
from ocrfleet.hardware.placement import parse_cpus
from ocrfleet.hardware.stacks import LOWEST_CAPABILITY, TOOLKITS, Toolkit
from ocrfleet.hardware.vendors.base import Accelerator, Hardware, Launch
from ocrfleet.hardware.vendors.cuda_kernels import check_kernels, is_older, needed_flags
from ocrfleet.release.model import Release
from ocrfleet.site.argv import memory_share
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Service
from ocrfleet.state.snapshot import Machine

FIELDS = "index,uuid,pci.bus_id,name,driver_version,memory.total,memory.used,memory.free,compute_cap,mig.mode.current"
# In a card's row of the topology, the cores are the first cell that is only numbers.
NEAR_CPUS = re.compile(r"^GPU(\d+)\t.*?\t(\d+(?:[-,]\d+)*)(?=\t|$)", re.MULTILINE)
# The first Podman that takes CDI's device names, and the first that reads its format 0.7.0.
CDI_PODMAN, NEW_CDI_PODMAN = "4.1", "5.1"
NEW_CDI = re.compile(r"additionalGids|cdiVersion\W+(0\.[7-9]|[1-9])")
CDI_COMMAND = "nvidia-ctk cdi generate"
# Lists the switches, and Fabric Manager's process.
NVSWITCHES = "ls -d /proc/driver/nvidia-nvswitch/devices/* 2>/dev/null && grep -ls ^nv-fabricmanag /proc/[0-9]*/comm"


def _toolkit(service: Service) -> Toolkit | None:
    stack = declared_stack(service)
    return TOOLKITS[stack.cuda] if stack and stack.cuda else None


class Cuda(Accelerator):
    commands: ClassVar[Mapping[str, Sequence[str]]] = {
        "gpus": ["nvidia-smi", f"--query-gpu={FIELDS}", "--format=csv"],
        "gpu-apps": ["nvidia-smi", "--query-compute-apps=gpu_uuid,pid", "--format=csv"],
        "gpu-topology": ["nvidia-smi", "topo", "-m"],
        # Apart from the other fields, since an older driver refuses this one.
        "gpu-fabric": ["nvidia-smi", "--query-gpu=fabric.state", "--format=csv,noheader"],
        "nvswitches": ["sh", "-c", NVSWITCHES],
    }
    files: ClassVar[Mapping[str, Sequence[str]]] = {
        "podman-gpus": ["/etc/cdi/*nvidia*", "/var/run/cdi/*nvidia*"],
        "docker-gpus": ["/etc/nvidia-container-runtime/config.toml"],
    }
    nodes = ("/dev/nvidia[0-9]*", "/dev/nvidiactl", "/dev/nvidia-uvm")
    access_test = ("nvidia-smi", "-L")

    def hardware(self, machine: Machine, wanted: Sequence[int]) -> Hardware:
        gpus = machine.commands["gpus"]
        if gpus.status == 127:
            return Hardware({}, problems=[Problem("driver", "run", "there is no nvidia-smi", "Install the driver")])
        reading = nvidia_smi.parse_gpus(gpus.output, machine.commands["gpu-apps"].output)
        problems = []
        if reading.error or gpus.status:
            cause = (reading.error or gpus.output).strip().rstrip(".")
            problems.append(Problem("smi", "host", f"nvidia-smi fails: {cause}", "Repair the host"))
        near = {int(number): parse_cpus(cpus) for number, cpus in NEAR_CPUS.findall(machine.output("gpu-topology"))}
        return Hardware({device.card: device for device in reading.devices}, near, problems)

    def check_host(self, service: Service, machine: Machine, hardware: Hardware) -> Iterator[Problem]:
        toolkit = _toolkit(service)
        floors = (service.requires.driver, toolkit.driver if toolkit else None)
        wanted = max(filter(None, floors), key=versions.version_key, default=None)
        found = next((device.driver for device in hardware.devices.values() if device.driver), None)
        if wanted and found and is_older(found, wanted):
            problem = f"the NVIDIA driver is {found}, but {service.recipe} needs {wanted} or later"
            yield Problem("driver", "run", problem, "Upgrade it")
        yield from self._check_fabric(machine)

    def _check_fabric(self, machine: Machine) -> Iterator[Problem]:
        """On a board with NVSwitches, CUDA starts on no card until Fabric Manager has set them up."""
        # Before the H100 a card does not say, so there the switches and the daemon tell.
        states = set(machine.output("gpu-fabric").splitlines())
        found = machine.output("nvswitches")
        unmanaged = "nvswitch/devices/" in found and "/comm" not in found and "Completed" not in states
        if unmanaged or states & {"Not Started", "In Progress"}:
            problem = "the cards are joined by NVSwitches that Fabric Manager has not set up, so CUDA gives error 802"
            remedy = "Install nvidia-fabricmanager in the driver's version and start its service"
            yield Problem("fabric-manager", "run", problem, remedy)

    def check_chip(self, service: Service, device: Device) -> Iterator[Problem]:
        wanted, found = service.requires.compute_capability, device.compute_capability
        if wanted and found and is_older(found, wanted):
            problem = f"{device.name} has compute capability {found}, but {service.recipe} needs {wanted}"
            yield Problem("chip", "run", problem, "List it under exclude_devices")
        # A recipe that names an old card as enough needs no warning about it.
        elif found and (stack := declared_stack(service)) and not (wanted and is_older(found, LOWEST_CAPABILITY)):
            yield from check_kernels(stack, device, service.env)
        if device.mig:
            yield Problem("chip", "device", "MIG is on, and replicas take whole cards", "Turn MIG off")

    def check_container(self, engine: str, podman: str | None, machine: Machine) -> Iterator[Problem]:
        toolkit, version = machine.files.get(f"{engine}-gpus"), podman if engine == "podman" else None
        if version and is_older(version, CDI_PODMAN):
            problem = f"this system's Podman is {version}, and only {CDI_PODMAN} and later can pass a GPU in"
            yield Problem("container", "run", problem, "Install Docker with the NVIDIA Container Toolkit")
        elif not toolkit:
            step = f" and run {CDI_COMMAND} --output=/etc/cdi/nvidia.yaml" if engine == "podman" else ""
            problem = f"{engine} cannot pass a GPU into a container"
            yield Problem("container", "run", problem, f"Install the NVIDIA Container Toolkit{step}")
        elif version and is_older(version, NEW_CDI_PODMAN) and NEW_CDI.search(toolkit.text):
            problem = f"Podman {version} cannot read {toolkit.path}, which a later toolkit wrote"
            flag = "--feature-flag=no-additional-gids-for-device-nodes"
            yield Problem("container", "run", problem, f"Run {CDI_COMMAND} {flag} --output={toolkit.path}")

    def fitted_flags(self, release: Release, device: Device, alone: bool) -> list[str]:
        stack = stack_of(release)
        return [*release.flags, *(needed_flags(stack, device, release.flags, release.env) if stack else ())]

    def memory_needed(self, service: Service, device: Device) -> int:
        # vLLM refuses to start with less free than its share of the total.
        share = memory_share(service) if service.engine != "pipeline" else 0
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
            card_gauge={
                "argv": [query[0], f"{query[1]},memory.total,temperature.gpu", query[2]],
                "pattern": rf"^{number}, *(?P<used>\d+), *(?P<total>\d+), *(?P<temperature>\S+)",
            },
        )
