"""The Debian image that a lab's hosts share, and the apt repository that holds what it lacks."""

import hashlib
import shutil
from dataclasses import dataclass
from email.utils import formatdate
from pathlib import Path

from ocrfleet.errors import InputError
from ocrfleet.lab import builds
from ocrfleet.lab.system import run

SUITES = {11: "bullseye", 12: "bookworm", 13: "trixie"}
DEBIAN = 12
SUITE = SUITES[DEBIAN]
INSTALLED = [
    *("systemd", "systemd-sysv", "dbus", "openssh-server", "sudo", "ca-certificates", "curl", "git", "rsync"),
    *("iproute2", "nftables", "procps", "util-linux", "less"),
    *("python3", "python3-dev", "python3-venv", "g++", "binutils", "libnuma1"),
    *("tesseract-ocr", "tesseract-ocr-eng", "tesseract-ocr-chi-sim"),
]
# Debian 11 merges /bin into /usr/bin in its installer, and mmdebstrap does not.
ALSO_INSTALLED = {11: ["usrmerge"]}
# Left for the deploy to install.
OFFERED = [
    *("haproxy", "libjemalloc2", "libnuma-dev", "pciutils", "podman", "crun", "libgl1", "libglib2.0-0"),
    *("python3-pip", "docker.io", "keepalived"),
    # For the lab itself, which unpacks it.
    "docker-registry",
]
# Debian 13 has Docker's client in a package of its own.
ALSO_OFFERED = {13: ["docker-cli"]}
MASKED = [
    *("apt-daily.timer", "apt-daily-upgrade.timer", "dpkg-db-backup.timer", "e2scrub_all.timer", "fstrim.timer"),
    *("e2scrub_reap.service", "console-getty.service", "systemd-logind.service", "nftables.service"),
]
DOWNLOAD = "apt-get install --yes --download-only --no-install-recommends -o Dir::Cache::archives=/debs"
# Run in the image, in this order.
SETUP = [
    "groupadd HwHiAiUser",
    "useradd --gid HwHiAiUser --shell /usr/sbin/nologin HwHiAiUser",
    # Without PAM, sshd refuses an account whose password is locked rather than absent.
    "useradd --create-home --shell /bin/bash --password '*' ops",
    f"systemctl mask {' '.join(MASKED)}",
]
FILES = {
    "etc/apt/apt.conf.d/90lab": 'APT::Install-Recommends "false";\nAcquire::Languages "none";\n',
    "etc/dpkg/dpkg.cfg.d/lab": "force-unsafe-io\n",
    "etc/resolv.conf": "",
    "etc/ssh/sshd_config.d/lab.conf": (
        "HostKey /etc/ssh/ssh_host_ed25519_key\n"
        "AuthorizedKeysFile /etc/ssh/authorized_keys\n"
        "PasswordAuthentication no\n"
        "KexAlgorithms curve25519-sha256,curve25519-sha256@libssh.org\n"
        "LogLevel VERBOSE\n"
        "PrintLastLog no\n"
        "UseDNS no\n"
        "UsePAM no\n"
    ),
    "etc/sudoers.d/ops": "ops ALL=(ALL:ALL) NOPASSWD: ALL\n",
    # Tests count lines in the journal, so none may be dropped.
    "etc/systemd/journald.conf.d/lab.conf": "[Journal]\nStorage=persistent\nRateLimitBurst=0\nSystemMaxUse=1G\n",
}
REMOVED = ["etc/ssh/ssh_host_*", "etc/apt/sources.list.d/*", "var/lib/dbus/machine-id"]


@dataclass(frozen=True)
class Image:
    root: Path
    repository: Path


def cached_image(debian: int = DEBIAN) -> Image:
    if debian not in SUITES:
        raise InputError(f"--debian is {debian}, but the lab has Debian {', '.join(map(str, SUITES))}.")
    installed = [*INSTALLED, *ALSO_INSTALLED.get(debian, [])]
    offered = " ".join([*OFFERED, *ALSO_OFFERED.get(debian, [])])
    setup = ["mkdir -p /debs/partial", f"{DOWNLOAD} {offered}", *SETUP]
    folder = builds.cached(
        f"debian{debian}",
        [installed, setup, FILES, REMOVED],
        f"the Debian {debian} hosts' image",
        lambda partial: _build(Image(partial / "root", partial / "apt"), SUITES[debian], installed, setup),
    )
    return Image(folder / "root", folder / "apt")


def bootstrap(root: Path, suite: str, installed: list[str], setup: list[str]) -> None:
    """Install Debian in `root`, and then run the commands of `setup` in it."""
    hooks = [f'--customize-hook=chroot "$1" {command}' for command in setup]
    run("mmdebstrap", "--variant=apt", f"--include={','.join(installed)}", *hooks, suite, root)


def _build(image: Image, suite: str, installed: list[str], setup: list[str]) -> None:
    bootstrap(image.root, suite, installed, setup)
    remove_identity(image.root)
    write_files(image.root, FILES)
    (image.root / "etc/sudoers.d/ops").chmod(0o440)
    image.repository.mkdir()
    for deb in (image.root / "debs").glob("*.deb"):
        # apt saves the colon of a version's epoch as %3a, which a URL would have to escape again.
        deb.rename(image.repository / deb.name.replace("%3a", "-"))
    shutil.rmtree(image.root / "debs")
    _index(image.repository)


def remove_identity(root: Path) -> None:
    """Remove what each host must have of its own, and the way to Debian's mirrors."""
    for pattern in REMOVED:
        for path in root.glob(pattern):
            path.unlink()


def _index(repository: Path) -> None:
    entries = [
        f"{run('dpkg-deb', '--field', deb)}Filename: ./{deb.name}\nSize: {deb.stat().st_size}\n"
        f"SHA256: {hashlib.sha256(deb.read_bytes()).hexdigest()}\n"
        for deb in sorted(repository.glob("*.deb"))
    ]
    packages = "\n".join(entries).encode()
    (repository / "Packages").write_bytes(packages)
    digest = hashlib.sha256(packages).hexdigest()
    (repository / "Release").write_text(
        f"Date: {formatdate(0, usegmt=True)}\nSHA256:\n {digest} {len(packages)} Packages\n"
    )


def write_files(root: Path, files: dict[str, str]) -> None:
    """Write text files below `root`. Those that start with #! become executable."""
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # An absolute link in a host's tree points into this machine's.
        path.unlink(missing_ok=True)
        path.write_text(text)
        path.chmod(0o755 if text.startswith("#!") else 0o644)
