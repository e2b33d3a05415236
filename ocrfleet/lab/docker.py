"""Debian's Docker on a lab host, as its owner would have installed it before any deploy.

`--docker` installs Debian's Docker on each host but the gateways. To add it to one host of a running lab:

    from ocrfleet.lab.docker import install_docker
    from ocrfleet.lab.fleet import Lab
    from ocrfleet.lab.services import add_service

    lab = Lab.load()
    install_docker(lab, "atlas-1")
    add_service(lab, "atlas", "paddleocr-vl-atlas-container", ["atlas-1"])

The client, the daemon and containerd are real. A lab host has no cgroup controllers, so these parts differ from a
server's:

- Runtime: crun in place of runc. Limits such as `--cpuset-cpus` have no effect.
- Network: The host's only. There is no bridge, and Docker writes no firewall rules.
- Registries: Those on the lab's subnet may use plain HTTP.
- NVIDIA's container toolkit: Absent, so only Atlas recipes are run under Docker.
"""

import json
from ipaddress import IPv4Interface
from pathlib import Path

from ocrfleet.lab.fleet import Lab
from ocrfleet.lab.image import write_files

RUNTIME = "usr/local/lib/lab/docker-runtime"
# Debian 13's docker.io only recommends the client, which earlier ones contain.
INSTALL = """
set -e
export DEBIAN_FRONTEND=noninteractive
apt-get update
apt-get install --yes crun '?or(?exact-name(docker.io),?exact-name(docker-cli))'
systemctl start docker
docker info
"""


def install_docker(lab: Lab, host: str) -> None:
    """Install Docker from the lab's apt repository, and return once it answers. It also starts at each boot."""
    settings = {
        # The one folder of a host that does not lie on an overlay.
        "data-root": "/var/lib/containers/docker",
        "insecure-registries": [str(IPv4Interface(f"{lab.controller}/24").network)],
        # systemd-nspawn gives a host no cgroup controllers, no kernel keyring and a read-only /proc/sys.
        "runtimes": {"lab": {"path": f"/{RUNTIME}"}},
        "default-runtime": "lab",
        "exec-opts": ["native.cgroupdriver=cgroupfs"],
        "bridge": "none",
        **dict.fromkeys(("iptables", "ip6tables", "ip-forward", "ip-masq"), False),
    }
    files = {
        "etc/docker/daemon.json": json.dumps(settings, indent=2) + "\n",
        RUNTIME: "#!/usr/bin/python3 -IS\n" + Path(__file__).with_name("docker_runtime.py").read_text(),
    }
    write_files(lab.disk(host), files)
    lab.run(host, INSTALL, timeout=600)
