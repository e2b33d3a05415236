"""One host as a container: an overlay on the image, booted by systemd-nspawn."""

import os
import shutil
import signal
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ocrfleet.errors import FleetError
from ocrfleet.lab import cgroups, network
from ocrfleet.lab.image import write_files
from ocrfleet.lab.system import NAME, STATE, kill, processes, run, run_detached, wait_until

HOSTS = STATE / "hosts"
ENVIRONMENT = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root"}
# Longer than the 90 s that systemd gives a unit to start or stop.
PATIENCE = 180
# systemd-nspawn gives a host no kernel keyring, no cgroup controllers and a read-only /proc/sys.
PODMAN = '[containers]\nkeyring = false\ncgroups = "disabled"\ndefault_sysctls = []\n'
# With --keep-unit, nspawn ends with this status when its host reboots, and leaves the new start to its caller.
AGAIN_ON_REBOOT = 'while "$@"; [ $? = 133 ]; do :; done'


def answers_ssh(address: str, seconds: float) -> bool:
    with suppress(OSError), socket.create_connection((address, 22), timeout=seconds) as connection:
        return connection.recv(4) == b"SSH-"
    return False


@dataclass(frozen=True)
class Machine:
    name: str

    @property
    def root(self) -> Path:
        return HOSTS / self.name / "root"

    @property
    def changes(self) -> Path:
        return self.root.with_name("changes")

    def make_disk(self, image: Path, megabytes: int | None) -> None:
        """With `megabytes`, the disk has that much room, in memory, so that it can be filled."""
        upper, work = self.changes / "upper", self.changes / "work"
        for folder in (self.root, self.changes, self._containers):
            folder.mkdir(parents=True)
        if megabytes:
            run("mount", "-t", "tmpfs", "-o", f"size={megabytes}m", NAME, self.changes)
        for folder in (upper, work):
            folder.mkdir()
        run("mount", "-t", "overlay", NAME, "-o", f"lowerdir={image},upperdir={upper},workdir={work}", self.root)
        # Debian 11's Podman does not read containers.conf.d.
        write_files(self.root, {"etc/containers/containers.conf": PODMAN})

    def boot(self) -> None:
        if self._supervisors():
            return
        argv = [
            *("sh", "-c", AGAIN_ON_REBOOT, "sh"),
            *cgroups.enter(self.name),
            *("systemd-nspawn", "--boot", f"--directory={self.root}", f"--machine={NAME}-{self.name}"),
            *(f"--hostname={self.name}", f"--network-namespace-path={network.namespace(self.name)}"),
            *("--register=no", "--keep-unit", "--settings=no", "--resolv-conf=off", "--timezone=off"),
            *("--link-journal=no", "--console=passive", "--capability=CAP_NET_ADMIN"),
            f"--bind={self._containers}:/var/lib/containers",
        ]
        # An nspawn that is killed would leave its lock files in /run.
        run_detached(argv, self._log, {**ENVIRONMENT, "SYSTEMD_NSPAWN_LOCK": "0"})

    def wait_for_ssh(self, address: str) -> None:
        self.wait_for_boot()
        wait_until(
            lambda: answers_ssh(address, 2),
            30,
            f"{self.name} is up, but SSH to {address} gets no answer. Check this machine's firewall.",
        )

    def wait_for_boot(self) -> None:
        """Wait until sshd listens. Services that start slowly, such as engines, may still be starting."""

        def listens() -> bool:
            if not self._supervisors():
                raise FleetError(f"{self.name} did not boot:\n{self._log.read_text().strip()}")
            with suppress(OSError, FleetError):
                return Path(f"/proc/{self._init()}/root/run/sshd.pid").exists()
            return False

        wait_until(listens, PATIENCE, f"{self.name} did not start sshd in {PATIENCE} s.")

    def halt(self, hard: bool) -> None:
        if hard:
            # The kernel kills all other processes along with a namespace's first, and nspawn then tidies up.
            with suppress(FleetError):
                kill([self._init()])
        else:
            kill(self._supervisors(), signal.SIGTERM)
        wait_until(lambda: not self._supervisors(), PATIENCE, f"{self.name} did not stop in {PATIENCE} s.")

    def destroy(self) -> None:
        """Stop at once, in whatever phase of booting."""
        with suppress(FleetError):
            kill([self._init()])
        kill(self._supervisors())
        wait_until(lambda: not self._supervisors(), 30, f"{self.name} outlived SIGKILL.")
        for folder in ("propagate", "unix-export"):
            shutil.rmtree(f"/run/systemd/nspawn/{folder}/{NAME}-{self.name}", ignore_errors=True)

    def enter(self) -> list[str]:
        """The words that run a command inside the host, with no use of the network."""
        return ["nsenter", f"--target={self._init()}", "--all", "--root", "--wd"]

    @property
    def _log(self) -> Path:
        return self.root.with_name("nspawn.log")

    @property
    def _containers(self) -> Path:
        """Podman's storage is an overlay, which can't lie on another."""
        return self.root.with_name("containers")

    def _supervisors(self) -> list[int]:
        # This also matches the wrapper that joins the cgroup and then becomes nspawn.
        return processes(lambda argv: "systemd-nspawn" in argv and f"--directory={self.root}" in argv)

    def _init(self) -> int:
        supervisors = {str(pid) for pid in self._supervisors()}
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                lines = Path("/proc", pid, "status").read_text(errors="replace").splitlines()
                status = {key: value.split() for key, _, value in (line.partition(":") for line in lines)}
                if status["PPid"][0] in supervisors and status["NSpid"][-1] == "1":
                    return int(pid)
        raise FleetError(f"{self.name} is not running.")
