"""How long real vLLM takes to start with compilation on: cold, after a restart, and after a change of flags.

As root, in a checkout: .venv/bin/python -m benchmarks.restart [--graph-flag] Allow 10 minutes. With --graph-flag it
also changes a flag that shapes the compiled graph, which compiles again.

A service's home, `/var/lib/ocrfleet/home/SERVICE`, is the engine's `HOME` and working directory in every release.
Containers have `SERVICE.container`. Caches there outlive a restart. These places are from the packages' source, and
only the first was seen in use:

- vLLM's compiled graphs: `~/.cache/vllm/torch_compile_cache`.
- Inductor's working files, vLLM 0.32 with torch 2.10 or later: Inside vLLM's.
- Inductor's working files, vLLM 0.13 with an older torch: The temporary folder, which is private and is not kept. But
  vLLM saves the compiled graphs in its own cache.
- Triton: `~/.triton/cache`, or Inductor's folder once Inductor has compiled.
- TorchAir: `.torchair_cache` in the working directory.
- CANN: `kernel_meta` in the working directory, by upstream's reports.

vLLM's key leaves out the port and the visible device, so a host's replicas share a cache. Flags that shape the graph,
such as `max-num-batched-tokens`, change the key and compile again.
"""

import re
import sys

from ocrfleet.onhost.layout import HOMES, replica_unit
from tests.lab.harness import Site, running_lab

HOST, UNIT = "cpu-1", replica_unit("cpu", 0)
TELLING = re.compile(r"AOT compil|Compiling model again|compiled graph|torch\.compile|init engine")


def libraries(site: Site, folder: str) -> set[str]:
    """The compiled kernels there, each with the time at which it was written."""
    return set(site.sh(HOST, f"find {folder} -name '*.so' -printf '%p %T@\\n'").splitlines())


def report(site: Site, what: str, before: set[str]) -> tuple[float, set[str]]:
    """Seconds from the unit's start until the gate has passed, and the kernels that there are now."""
    unit = dict(line.split("=", 1) for line in site.sh(HOST, f"systemctl show {UNIT}").splitlines() if "=" in line)
    seconds = (int(unit["ActiveEnterTimestampMonotonic"]) - int(unit["InactiveExitTimestampMonotonic"])) / 1e6
    kept, private = libraries(site, str(HOMES / "cpu")), libraries(site, "/tmp /var/tmp")
    print(
        f"{what}: {seconds:.0f} s; kernels in the home: {len(kept & before)} kept, {len(kept - before)} compiled; "
        f"in the private /tmp: {len(private)}"
    )
    log = site.sh(HOST, f"journalctl --sync; journalctl -o cat _SYSTEMD_INVOCATION_ID={unit['InvocationID']}")
    for line in filter(TELLING.search, log.splitlines()):
        print(f"    {line.rpartition('] ')[2][:120]}")
    sys.stdout.flush()
    return seconds, kept


def deploy_with(site: Site, flags: dict[str, object]) -> None:
    with site.edit("cpu") as service:
        service["serve"] = service.get("serve", {}) | flags
    site.deploy()


def main() -> None:
    with running_lab(cpu=1) as site:
        with site.edit() as content:
            content["heal"] = {"interval": 0}
        deploy_with(site, {"enforce-eager": False})
        cold, kernels = report(site, "cold", set())
        steps = {
            "restart": lambda: site.cli("restart", "-y"),
            "flag change": lambda: deploy_with(site, {"uvicorn-log-level": "warning"}),
        }
        if "--graph-flag" in sys.argv:
            steps["graph flag change"] = lambda: deploy_with(site, {"max-num-seqs": 3})
        for what, step in steps.items():
            step()
            seconds, kernels = report(site, what, kernels)
            print(f"{what}: the cold start took {cold / seconds:.1f} times as long", flush=True)


if __name__ == "__main__":
    main()
