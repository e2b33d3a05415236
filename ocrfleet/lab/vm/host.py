"""A virtual machine that takes over a lab host's name, address, keys and simulated cards."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from ocrfleet.errors import FleetError
from ocrfleet.lab import identity, network
from ocrfleet.lab.fleet import Lab
from ocrfleet.lab.hardware import install_hardware
from ocrfleet.lab.machine import Machine, answers_ssh
from ocrfleet.lab.system import architecture, install_tools, processes, run, run_detached, wait_until
from ocrfleet.lab.vm import qemu, roots
from ocrfleet.lab.vm.kernel import cached_kernel

BOOT_SECONDS = 900
FILE_CONTEXTS = "/etc/selinux/default/contexts/files/file_contexts"


@dataclass(frozen=True)
class System:
    arch: str
    root: Path
    selinux: bool = False


def aarch64_system() -> System:
    _prepare("aarch64")
    return System("aarch64", roots.aarch64_root())


def selinux_system() -> System:
    _prepare(architecture())
    return System(architecture(), roots.selinux_root(), selinux=True)


def _prepare(arch: str) -> None:
    install_tools()
    install_tools(qemu.TOOLS)
    cached_kernel(arch)


@dataclass(frozen=True)
class VirtualHost:
    """`lab down` ends it, along with all else in the host's network namespace."""

    lab: Lab
    name: str

    def boot(self, system: System) -> None:
        """Stop the host's container, and return once the machine answers SSH in its place."""
        self.lab.stop(self.name, hard=True)
        self._write_disk(system)
        address = self.lab.hosts[self.name]
        parameters = [f"address={address}/24", *(["security=selinux"] if system.selinux else [])]
        argv = qemu.command(system.arch, self._disk, network.TAP, network.hand_over(self.name), parameters)
        run_detached(["nsenter", f"--net={network.namespace(self.name)}", *argv], self.console)

        def answers() -> bool:
            if not processes(lambda running: running[-len(argv) :] == argv):
                raise FleetError(f"{self.name} did not boot:\n{self.console.read_text(errors='replace')[-2000:]}")
            return answers_ssh(address, 60)

        wait_until(answers, BOOT_SECONDS, f"{self.name} did not start sshd in {BOOT_SECONDS} s. See {self.console}.")

    def run(self, command: str) -> str:
        """Run a command as root, over SSH."""
        return run("ssh", "-F", self.lab.ssh_config, self.name, command).strip()

    @property
    def console(self) -> Path:
        return self._folder / "console.log"

    @property
    def _folder(self) -> Path:
        return Machine(self.name).root.with_name("vm")

    @property
    def _disk(self) -> Path:
        return self._folder / "disk"

    def _write_disk(self, system: System) -> None:
        root = self._folder / "root"
        self._folder.mkdir()
        run("cp", "--archive", "--reflink=auto", system.root, root)
        install_hardware(root, self.name, self.lab.devices, system.arch)
        for name in (*identity.FILES, "etc/lab/readings.json"):
            (root / name).parent.mkdir(exist_ok=True)
            shutil.copy(self.lab.disk(self.name) / name, root / name)
        if system.selinux:
            # Labelled here, so that the first boot can already enforce.
            run("chroot", root, "setfiles", "-F", "-m", FILE_CONTEXTS, "/")
        qemu.write_disk(root, self._disk)
        shutil.rmtree(root)
