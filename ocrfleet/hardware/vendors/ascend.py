"""Huawei Ascend chips, and the CANN software that they need."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from ocrfleet.hardware import chip_holders, npu_smi
from ocrfleet.hardware.compatibility import UNTRIED, container_advice, declared_stack, has_own_wheel, is_untried_cann
from ocrfleet.hardware.device import Device
from ocrfleet.hardware.placement import parse_cpus
from ocrfleet.hardware.vendors.base import Accelerator, Hardware, Launch
from ocrfleet.hardware.versions import is_older
from ocrfleet.release.model import Release
from ocrfleet.site.findings import Problem
from ocrfleet.site.model import Service
from ocrfleet.state.snapshot import Machine

HOME = "/usr/local/Ascend"
TOOLKITS = (f"{HOME}/ascend-toolkit/latest", f"{HOME}/cann")
# From CANN 8.5, and before.
OPERATOR_RECORDS = ("*-linux/ascend_ops_install.info", "opp_kernel/version.info")
DRIVER_MOUNTS = [
    "/usr/local/dcmi",
    "/usr/local/bin/npu-smi",
    "/etc/ascend_install.info",
    *(f"{HOME}/driver/{name}" for name in ("lib64", "version.info", "tools/hccn_tool")),
]
SHARING_PLUGIN = "0.18"
LIBRARIES = [f"{HOME}/driver/lib64{folder}" for folder in ("", "/common", "/driver")]
VERSION_LINES = {"driver": r"^Version=(\S+)", "cann": r"^version=(\S+)", "nnal": r"^\s*Ascend-cann-atb\s*:\s*(\S+)"}


def installed_version(machine: Machine, part: str) -> str | None:
    file = machine.files.get(part)
    match = re.search(VERSION_LINES[part], file.text, re.MULTILINE) if file else None
    return match.group(1) if match else None


def has_operators(machine: Machine) -> bool:
    """Whether the toolkit in use has its operator package. Another version beside it may have its own."""
    toolkit, record, parts = (machine.files.get(name) for name in ("cann", "operators", "cann-parts"))
    home = toolkit.path.rsplit("/", 2)[0] if toolkit else HOME
    listed = parts and "opp_kernel_running_version" in parts.text
    return any(file and file.path.startswith(f"{home}/") for file in (record, parts if listed else None))


def node_number(number: int, device: Device) -> int:
    """N in /dev/davinciN: the card's number, or the chip's where a card has several."""
    return device.card if device.generation == "A2" else number


def wanted_cann(service: Service) -> str | None:
    stack = declared_stack(service)
    return service.requires.cann or (stack.cann if stack else None)


class Ascend(Accelerator):
    commands: ClassVar[Mapping[str, Sequence[str]]] = {
        "npus": ["npu-smi", "info"],
        "npu-map": ["npu-smi", "info", "-m"],
        "npu-topology": ["npu-smi", "info", "-t", "topo"],
        "npu-holders": chip_holders.QUESTION,
    }
    files: ClassVar[Mapping[str, Sequence[str]]] = {
        "driver": [f"{HOME}/driver/version.info"],
        "cann": [f"{home}/*-linux/ascend_toolkit_install.info" for home in TOOLKITS],
        "cann-parts": [f"{home}/version.cfg" for home in TOOLKITS],
        "operators": [f"{home}/{record}" for home in TOOLKITS for record in OPERATOR_RECORDS],
        "cann-env": [f"{HOME}/ascend-toolkit/set_env.sh", f"{HOME}/cann/set_env.sh"],
        "nnal": [f"{HOME}/nnal/atb/latest/version.info"],
        "nnal-env": [f"{HOME}/nnal/atb/set_env.sh"],
    }
    nodes = ("/dev/davinci*", "/dev/devmm_svm", "/dev/hisi_hdc")
    binds_to_namespace = True
    access_test = ("npu-smi", "info")

    def hardware(self, machine: Machine, wanted: Sequence[int]) -> Hardware:
        info = machine.commands["npus"]
        if info.status == 127:
            return Hardware({}, problems=[Problem("driver", "run", "there is no npu-smi", "Install the driver")])
        reading = npu_smi.parse_info(info.output)
        problems = []
        if reading.error or info.status:
            cause = (reading.error or info.output).strip().rstrip(".")[:300]
            problems.append(Problem("smi", "host", f"npu-smi fails: {cause}", "Repair the host"))
        # The table numbers cards. The runtime takes logical ids, which differ on A3, on 310P and in virtual machines.
        mapping = npu_smi.parse_mapping(machine.commands["npu-map"].output)
        if reading.devices and not mapping:
            problems.append(Problem("logical-ids", "host", "npu-smi info -m gives no logical ids", "Repair the host"))
            mapping = {(device.card, device.chip): index for index, device in enumerate(reading.devices)}
        devices = {}
        for device in reading.devices:
            if (device.card, device.chip) in mapping:
                devices[mapping[device.card, device.chip]] = device
            else:
                problem = f"card {device.card} chip {device.chip} has no logical id and is not used"
                problems.append(Problem("logical-ids", "warning", problem, "See npu-smi info -m"))
        topology = npu_smi.parse_topology(machine.commands["npu-topology"].output)
        near = {number: parse_cpus(cpus) for number, cpus in topology.items()}
        held = chip_holders.parse_holders(machine.output("npu-holders"))
        holders = {n: held[node] for n, device in devices.items() if (node := node_number(n, device)) in held}
        return Hardware(devices, near, problems, holders)

    def check_host(self, service: Service, machine: Machine, hardware: Hardware) -> Iterator[Problem]:
        driver, stack = installed_version(machine, "driver"), declared_stack(service)
        oldest = service.requires.driver or (stack.driver if stack else None)
        if not driver:
            yield Problem("driver", "run", f"{HOME}/driver/version.info names no driver", "Install the driver")
        elif oldest and is_older(driver, oldest):
            # Upstream names no minimum, so this is no reason to refuse.
            problem = f"the driver is {driver}, and {service.recipe} is known to run on {oldest} and later"
            yield Problem("driver", "warning", problem, "Upgrade it if engines fail to start")
        # An image brings its own CANN.
        if not service.image:
            yield from self._check_cann(service, machine, wanted_cann(service))

    def _check_cann(self, service: Service, machine: Machine, wanted: str | None) -> Iterator[Problem]:
        cann, nnal = installed_version(machine, "cann"), installed_version(machine, "nnal")
        if not cann or not machine.files["cann-env"]:
            problem = f"CANN is not in {HOME}, and {service.recipe} needs {wanted or 'it'}"
            yield Problem(
                "cann-version", "run", problem, "Install it, name its .run files under cann: in the site file"
            )
        elif wanted and is_untried_cann(cann, wanted):
            problem = f"CANN is {cann}, which is newer than the {wanted} that {service.recipe} is made for"
            yield Problem("cann-version", "warning", problem, UNTRIED)
        elif wanted and cann.lower() != wanted.lower():
            problem = f"CANN is {cann}, but {service.recipe} needs {wanted}"
            yield Problem("cann-version", "run", problem, "Install it")
        if cann and not has_operators(machine):
            remedy = "Install it for this chip: Ascend-cann-CHIP-ops, or Ascend-cann-kernels-CHIP before CANN 8.5"
            yield Problem("operators", "run", f"CANN {cann} lacks its operator package", remedy)
        if not nnal or not machine.files["nnal-env"]:
            yield Problem("nnal", "run", f"NNAL (libatb.so) is not in {HOME}/nnal", "Install CANN's nnal package")
        elif cann and nnal.lower() not in (cann.lower(), (wanted or "").lower()):
            yield Problem("nnal", "run", f"NNAL is {nnal}, but CANN is {cann}", "Install the same version of both")

    def check_chip(self, service: Service, device: Device) -> Iterator[Problem]:
        chips = service.requires.chips
        if device.supported is False:
            kind = "a first-generation" if device.generation == "910" else f"an {device.generation}"
            problem = f"{device.name} is {kind} chip, which no recipe runs on"
            yield Problem("chip", "run", problem, "Take the host out of the service")
        elif device.generation is None:
            yield Problem("chip", "warning", f"{device.name} is a chip that we do not know", "The gate will tell")
        elif chips and device.generation not in chips:
            problem = f"{device.name} is an {device.generation} chip, but {service.recipe} is for {', '.join(chips)}"
            stack = declared_stack(service)
            if service.image or (stack and device.generation not in stack.chips):
                yield Problem("chip", "run", problem, "Use a recipe for it")
            elif not has_own_wheel(service, "vllm-ascend"):
                own = f"a vllm-ascend wheel built for {device.generation} under packages"
                remedy = f"{container_advice(service)}, or name {own}" if device.generation == "A3" else f"Name {own}"
                yield Problem("chip", "run", problem, remedy)

    def check_sharing(self, service: Service) -> Iterator[Problem]:
        stack, remedy = declared_stack(service), "Set replicas_per_device: 1, or use a recipe"
        if service.image:
            problem = "replicas cannot share a chip, since the driver gives it to one container at a time"
            yield Problem("sharing", "run", problem, f"{remedy} with no image")
        elif stack and is_older(stack.version, SHARING_PLUGIN):
            problem = (
                f"replicas cannot share a chip, since vllm-ascend {stack.version} counts the other's memory as its own"
            )
            yield Problem("sharing", "run", problem, f"{remedy} with vllm-ascend {SHARING_PLUGIN} or later")

    def fitted_flags(self, release: Release, device: Device, alone: bool) -> list[str]:
        """On A2 the plugin's CPU binding plans for each engine alone, and gives neighbours the same cores.

        On any chip, it gives the same ones to engines that share it.
        """
        if release.per_device == 1 and (alone or device.generation != "A2"):
            return list(release.flags)
        return [word.replace('"enable_cpu_binding":true', '"enable_cpu_binding":false') for word in release.flags]

    def launch(self, machine: Machine, number: int, device: Device) -> Launch:
        # Without the argument, ATB's script imports torch twice to learn the ABI.
        scripts = [(machine.files["cann-env"], []), (machine.files["nnal-env"], ["--cxx_abi=1"])]
        rows = rf"^\|\s*{device.card}\s+\S+\s*\|\s*[A-Za-z].*\n\|\s*{device.chip}\s.*?(\d+)\s*/\s*\d+\s*\|\s*$"
        readings = (
            rf"^\|\s*{device.card}\s+\S+\s*\|\s*(?P<health>[A-Za-z]+)\s*\|\s*\S+\s+(?P<temperature>\S+).*\n"
            rf"\|\s*{device.chip}\s.*?(?P<used>\d+)\s*/\s*(?P<total>\d+)\s*\|\s*$"
        )
        node = node_number(number, device)
        options = [f"--device=/dev/{name}" for name in (f"davinci{node}", "davinci_manager", "devmm_svm", "hisi_hdc")]
        return Launch(
            # A container numbers its own devices from 0.
            container_env={"ASCEND_RT_VISIBLE_DEVICES": "0"},
            container_scripts=[[f"{HOME}/ascend-toolkit/set_env.sh"], [f"{HOME}/nnal/atb/set_env.sh", "--cxx_abi=1"]],
            container_options={"docker": options, "podman": options},
            container_mounts=DRIVER_MOUNTS,
            env={"ASCEND_RT_VISIBLE_DEVICES": str(number)},
            scripts=[[file.path, *arguments] for file, arguments in scripts if file],
            # These three are as in the vendor's images. The script is that of CANN's kernel compiler, from 8.5.
            optional_scripts=["$ASCEND_HOME_PATH/share/info/ascendnpu-ir/bin/set_env.sh"],
            default_env={"OMP_NUM_THREADS": "1"},
            preload=[f"/usr/{folder}/libjemalloc.so.2" for folder in (f"lib/{machine.arch}-linux-gnu", "lib64")],
            libraries=LIBRARIES,
            memory_gauge={"argv": self.commands["npus"], "pattern": rows},
            card_gauge={"argv": self.commands["npus"], "pattern": readings},
        )
