"""What we render, judged by the programs that read it."""

import grp
import json
import os
import pwd
import random
import shutil
import subprocess
import sys

import pytest

from ocrfleet.onhost import layout, pool, system
from ocrfleet.plan.proxies import Certificate
from ocrfleet.plan.render import render
from tests.unit.fake_fleet import FakeFleet, atlas, calls, host, service

PIECES = [
    *"%$'\"\\`!#&;|*?~ \t\n\r=-{}()<>",
    "%i",
    "$HOME",
    "${X}",
    "$(exit 1)",
    "{{ 1 }}",
    "{% x %}",
    "文字",
    "\r\n",
    "a",
]
DUMP = "import json, os, sys; print(json.dumps([sys.argv[1:], dict(os.environ)]))"


def launch(folder, env=None, **values):
    script = folder / "launch"
    words = [sys.executable, "-X", "utf8", "-I", "-S", "-c", DUMP, *values.pop("argv", [])]
    script.write_bytes(render("launch", **{"scripts": [], "paths": {}} | values, env=env or {}, argv=words).encode())
    return json.loads(
        subprocess.run(["bash", script], env={"PATH": os.defpath}, capture_output=True, check=True).stdout
    )


@pytest.mark.parametrize("seed", range(5))
def test_flags_and_variables_arrive_unchanged(tmp_path, seed):
    chance = random.Random(seed)
    words = ["", *PIECES, *("".join(chance.choices(PIECES, k=chance.randint(1, 12))) for _ in range(100))]
    env = {f"V{index}": word for index, word in enumerate(words)}
    argv, seen = launch(tmp_path, env, argv=words)
    assert argv == words
    assert {name: seen[name] for name in env} == env


def test_our_values_follow_the_vendors_script_and_search_paths_keep_its_folders(tmp_path):
    vendor = tmp_path / "set env's.sh"
    vendor.write_text('export MODE=vendor ABI="$1" LD_LIBRARY_PATH=/vendor$UNSET\n')
    paths = {"LD_LIBRARY_PATH": "/our $lib", "PYTHONPATH": "/ours"}
    _, seen = launch(tmp_path, {"MODE": "site"}, scripts=[[str(vendor), "--cxx_abi=1"]], paths=paths)
    assert (seen["MODE"], seen["ABI"]) == ("site", "--cxx_abi=1")
    # An empty element would stand for the working directory.
    assert (seen["LD_LIBRARY_PATH"], seen["PYTHONPATH"]) == ("/our $lib:/vendor", "/ours")


@pytest.mark.skipif(not system.which("haproxy") or not shutil.which("openssl"), reason="needs haproxy and openssl")
@pytest.mark.parametrize("gateways", [[], ["g"]])
@pytest.mark.parametrize("tls", [False, True])
def test_haproxy_accepts_fronts_and_gateways(tmp_path, gateways, tls):
    fleet = FakeFleet(tmp_path, {"a": atlas(), "b": atlas(), "g": host()})
    settings = {"a": {"address": "127.0.0.1"}, "b": {"address": "localhost"}}
    plan = fleet.write({"ocr": service("ab")}, gateways=gateways, hosts=settings).plan(tls=Certificate(tls))
    (tmp_path / "keys").write_text("0" * 64 + "\n")
    (tmp_path / "gateway").mkdir()
    (tmp_path / "gateway/state").write_text("1\n")
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    (tmp_path / "tls.pem").write_bytes(subprocess.check_output([*request, "-subj", "/CN=test", "-keyout", "-"]))
    local = {
        str(layout.ETC): str(tmp_path),
        f"{layout.RUN}/gateway/state": str(tmp_path / "gateway/state"),
        f"{layout.RUN}/ocr/gate.map": os.devnull,
        f"user {layout.PROXY_USER}": f"user {pwd.getpwuid(os.getuid()).pw_name}",
        f"group {layout.PROXY_USER}": f"group {grp.getgrgid(os.getgid()).gr_name}",
    }
    installs = calls(plan, "proxy.install")
    assert len(installs) == 2 + len(gateways)
    for call in installs:
        config = call.arguments["config"]
        assert (" ssl crt " in config) == (tls and (call.arguments["name"] == "gateway" or not gateways))
        for theirs, ours in local.items():
            config = config.replace(theirs, ours)
        for text in (config, pool.SERVER.sub(r"\g<0> disabled", config)):
            (tmp_path / "haproxy.cfg").write_text(text)
            status, output = system.attempt(["haproxy", "-c", "-f", tmp_path / "haproxy.cfg"])
            assert status == 0, output
