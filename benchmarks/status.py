"""How long `ocrfleet status` takes on 20 lab hosts, with none frozen and with two.

As root, in a checkout: .venv/bin/python -m benchmarks.status
"""

import time

from tests.lab.harness import Site, running_lab

TIMEOUT = 15


def seconds(site: Site, code: int) -> float:
    began = time.monotonic()
    site.cli("status", "--timeout", TIMEOUT, code=code)
    return time.monotonic() - began


with running_lab(atlas=20, devices=1) as site:
    site.deploy()
    sound = seconds(site, 0)
    for host in ("atlas-1", "atlas-11"):
        site.lab.cut(host)
    frozen = seconds(site, 1)
    print(f"none frozen: {sound:.1f} s; two frozen: {frozen:.1f} s, or {frozen / TIMEOUT:.2f} timeouts")
