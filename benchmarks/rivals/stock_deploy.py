"""The end state of playbook.yml, in pyinfra's stock operations. It has no gateway and no rolling restart."""

from pathlib import Path

from pyinfra import host
from pyinfra.facts.files import File
from pyinfra.operations import apt, files, server, systemd
from pyinfra.operations.util import any_changed

ocr = host.data.ocr
root, venv, packages = ocr["root"], ocr["venv"], ocr["site_packages"]
fresh = not host.get_fact(File, f"{venv}/complete")


def template(name, destination, mode):
    source = str(Path(__file__).with_name("templates") / name)
    options = {"create_remote_dir": False, "jinja_env_kwargs": {"trim_blocks": True}}
    return files.template(source, destination, mode=mode, ocr=ocr, is_gateway=False, **options)


apt.packages(ocr["packages"], update=fresh)
config = template("haproxy.cfg.j2", "/etc/haproxy/haproxy.cfg", "644")
systemd.service("haproxy", enabled=True)
systemd.service("haproxy", reloaded=True, _if=config.did_change)
server.user("ocr", system=True, shell="/usr/sbin/nologin", ensure_home=False)

verify = f"cd {root} && sha256sum --check --quiet SHA256SUMS"
if fresh:
    files.rsync(f"{ocr['payload']}/", root, flags=["-a"])
    server.shell(
        [
            verify,
            f"{ocr['uv']} venv --no-project --clear --python python3 {venv}",
            f"cd {root}/wheels && {ocr['uv']} pip install --no-deps --no-index --python {venv} {ocr['wheels']}",
            f"cd {packages} && git apply '--include=vllm_ascend/*' {root}/4in1.patch",
        ]
    )
    cached = r"from functools import lru_cache\n@lru_cache()\ndef _get_device_index("
    files.replace(f"{packages}/torch_npu/npu/utils.py", "^def _get_device_index(", cached)
    files.file(f"{venv}/complete")
elif not host.data.get("trust_weights"):
    # files.rsync always counts as a change, so only files.sync can check the weights in a run that has none.
    weights = files.sync(f"{ocr['payload']}/model", f"{root}/model")
    server.shell(verify, _if=weights.did_change)

launcher = template("launch.j2", f"{root}/launch", "755")
unit = template("ocr@.service.j2", "/etc/systemd/system/ocr@.service", "644")
systemd.daemon_reload(_if=unit.did_change)
server.shell("systemctl try-restart 'ocr@*'", _if=any_changed(launcher, unit))
started = [systemd.service(f"ocr@{device}", enabled=True) for device in ocr["devices"]]
for device in ocr["devices"]:
    health = f"http://127.0.0.1:{ocr['first_port'] + device}/health"
    wait = f"curl -sf --retry 1200 --retry-delay 1 --retry-all-errors {health}"
    server.shell(wait, _if=any_changed(launcher, unit, *started))
