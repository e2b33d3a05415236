"""Checks of deployed hosts, on Testinfra. Run them with `ocrfleet verify`, or `pytest --pyargs ocrfleet.verification`.

Nothing here runs the program that deploys use on hosts, so a fault in its probe cannot hide from both.

The checks, by name:

- `ssh`: That the host answers within `ssh.timeout`, as root or with sudo. If not, this is its only failure.
- `smi`, `drivers`: That the vendor's tool works; the recipe's driver, CANN, operators and NNAL; Fabric Manager.
- `device`, `foreign-processes`: That the device is there, healthy, of a fitting kind, and used by us alone.
- `deployed`, `pins`, `in-service`: Listed only for trouble: a missing or surplus replica, a source that differs from
  its pin, a drained replica (skipped) or a quarantined one (failed).
- `release`, `launcher`: The wanted release, with its launcher and settings unedited.
- `unit-enabled`, `unit-running`, `unit-file`, `unit-drop-ins`: The replica's unit: unedited, and with no drop-in.
- `process-argv`, `process-env`, `process-user`, `process-device`: What the running engine was really started with.
- `device-access`: That `npu-smi` or `nvidia-smi` works from where the engine runs; on Ascend, that an engine outside a
  container is in the host's mount namespace.
- `read-only`: That the engine's user cannot change the runtime or the weights.
- `port`: That the unit owns the replica's HTTP port, on loopback only unless `expose: direct`, and refuses a request
  with no key.
- `reads`: That the replica reads two of three gate pages now.
- `python`, `import:torch_npu`, `import:flash_attn`: That the runtime's Python starts and imports them.
- `tensor`: That torch sees one device, and multiplies two small matrices on it without error.
- `packages`: Every package's version, and no extra package.
- `dev-wheel:NAME`, `flash-attn`: That the pinned wheel is installed whole.
- `patch:NAME`: That the function has its `lru_cache`, or the diff reverse-applies.
- `runtime-files`, `weights`: Each file's hash, against the runtime's seal or the pins; no file missing or added.
- `front-...`, `gateway-...`: `enabled`, `running`, `unit`, `drop-ins`, `config` and `port` of each proxy.
- `gateway-members`: That the gateway reaches each host's front, and that each has its newest key.
- `certificate`: That the TLS certificate is valid, and not in both its last 14 days and the last third of its life.
- `key-required`, `key-accepted`, `routes`: 401 without the key, 200 with this controller's, 404 for unlisted routes.
- `keyless`: With `api_key: false`: 200 without a key. `key-required` then checks `/metrics`.
- `key-hashes`, `key-secret`: That the fleet's hashes are on disk; that the key is in no command line, the audit log or
  our last 100,000 journal lines.
- `heal-timer`: That the healing timer is enabled and active, unless `heal.interval` is 0.

A preflight check that the site file waives is skipped here when it would fail. Requests are sent from the host to its
own loopback, so only `gateway-members` says anything of firewalls.

`device-access`, the imports and `tensor` run where the engine does: in its mount namespace or container, as its user,
and with its launcher's environment. The last two need some free memory on the card. They are skipped when the runtime
has no torch, as on the lab's Atlas and CUDA hosts, and are untested on Ascend hardware. On NVIDIA, the tensor script
alone has run, on an H200 with torch 2.11.

`ocrfleet verify --json` records the system, driver, CANN, chips and package versions, so it suits a bug report. It
holds host names and paths, but no API key and no value from your `env` or `serve`.

The tensor check also runs alone, with any Python that has torch:

    python ocrfleet/verification/scripts/accelerator.py --import flash_attn --device cuda
    python ocrfleet/verification/scripts/accelerator.py --import torch_npu --device npu

For a container, `image` takes the place of the package, patch and file checks: the image must still have the id that it
was built with. `process-user` checks that the container is not privileged. The accelerator checks run inside it, and
skip if the image has no torch.
"""
