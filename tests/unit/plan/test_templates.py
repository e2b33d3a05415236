"""What we render, judged by the programs that read it."""

import contextlib
import grp
import http.server
import json
import os
import pwd
import random
import re
import shutil
import socket
import struct
import subprocess
import sys
import threading
import time

import httpx
import pytest

from ocrfleet.errors import InputError
from ocrfleet.onhost import layout, system
from ocrfleet.onhost.serve import pool, proxy
from ocrfleet.plan.render import render
from ocrfleet.plan.traffic.proxies import Certificate
from ocrfleet.state.keys import key_hash
from tests.unit.fake_fleet import FakeFleet, atlas, calls, host, moves, service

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
    values = {"scripts": [], "optional_scripts": [], "preload": [], "paths": {}} | values
    script.write_bytes(render("launch", **values, env=env or {}, argv=words).encode())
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


def test_optional_scripts_and_libraries_count_only_where_they_exist_and_work(tmp_path):
    (tmp_path / "toolkit.sh").write_text(f"export TOOLKIT='{tmp_path}'\n")
    (tmp_path / "compiler.sh").write_text("export COMPILER=yes\n")
    (tmp_path / "broken.so").write_text("no library")
    scripts = {"scripts": [[f"{tmp_path}/toolkit.sh"]], "optional_scripts": ["$TOOLKIT/compiler.sh", "$TOOLKIT/no.sh"]}
    _, seen = launch(tmp_path, **scripts, preload=["libm.so.6", f"{tmp_path}/broken.so", f"{tmp_path}/no.so"])
    assert (seen["COMPILER"], seen["LD_PRELOAD"]) == ("yes", "libm.so.6")


def test_our_values_follow_the_vendors_script_and_search_paths_keep_its_folders(tmp_path):
    vendor = tmp_path / "set env's.sh"
    vendor.write_text('export MODE=vendor ABI="$1" LD_LIBRARY_PATH=/vendor$UNSET\n')
    paths = {"LD_LIBRARY_PATH": "/our $lib", "PYTHONPATH": "/ours"}
    _, seen = launch(tmp_path, {"MODE": "site"}, scripts=[[str(vendor), "--cxx_abi=1"]], paths=paths)
    assert (seen["MODE"], seen["ABI"]) == ("site", "--cxx_abi=1")
    # An empty element would stand for the working directory.
    assert (seen["LD_LIBRARY_PATH"], seen["PYTHONPATH"]) == ("/our $lib:/vendor", "/ours")


def localised(config, tmp_path):
    local = {
        str(layout.ETC): str(tmp_path),
        f"{layout.RUN}/gateway/state": str(tmp_path / "gateway/state"),
        **{f"{layout.RUN}/{name}.map": os.devnull for name in ("ocr/gate", "ocr/keys", "gateway/keys")},
        f"user {layout.PROXY_USER}": f"user {pwd.getpwuid(os.getuid()).pw_name}",
        f"group {layout.PROXY_USER}": f"group {grp.getgrgid(os.getgid()).gr_name}",
    }
    for theirs, ours in local.items():
        config = config.replace(theirs, ours)
    return proxy.fitted(config)


@pytest.mark.skipif(not system.which("haproxy") or not shutil.which("openssl"), reason="needs haproxy and openssl")
@pytest.mark.parametrize("gateways", [[], ["g"]])
@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize("api_key", [False, True])
def test_haproxy_accepts_fronts_and_gateways(tmp_path, gateways, tls, api_key):
    fleet = FakeFleet(tmp_path, {"a": atlas(), "b": atlas(), "g": host()})
    settings = {"a": {"address": "127.0.0.1"}, "b": {"address": "localhost"}}
    plan = fleet.write({"ocr": service("ab", api_key=api_key)}, gateways=gateways, hosts=settings).plan(
        tls=Certificate(tls)
    )
    (tmp_path / "keys").write_text("0" * 64 + "\n")
    (tmp_path / "gateway").mkdir()
    (tmp_path / "gateway/state").write_text("1\n")
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    (tmp_path / "tls.pem").write_bytes(subprocess.check_output([*request, "-subj", "/CN=test", "-keyout", "-"]))
    installs = calls(plan, "proxy.install")
    assert len(installs) == 2 + len(gateways)
    for call in installs:
        config = call.arguments["config"]
        assert (" ssl crt " in config) == (tls and (call.arguments["name"] == "gateway" or not gateways))
        config = localised(config, tmp_path)
        for text in (config, pool.SERVER.sub(r"\g<0> disabled", config)):
            (tmp_path / "haproxy.cfg").write_text(text)
            status, output = system.attempt(["haproxy", "-c", "-f", tmp_path / "haproxy.cfg"])
            assert status == 0, output


class Engine(http.server.BaseHTTPRequestHandler):
    """Acts as the end of the request's body says."""

    def do_GET(self):
        self.answer(200, b"{}")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if body.endswith(b"url"):
            self.answer(400, b'{"error":{"message":"The URL must be from one of the allowed domains: []."}}', 0.2)
        elif body.endswith(b"bad"):
            self.answer(400, b"another fault", 0.2)
        elif body.endswith(b"quote"):
            self.answer(200, b"must be from one of the allowed domains")
        elif body.endswith(b"crash"):
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close()
            self.connection.close()
        else:
            if body.endswith(b"stream"):
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nfirst\n")
            with contextlib.suppress(ConnectionError):
                self.rfile.read(1)
            self.server.abandoned.set()

    def answer(self, status, body, pause=0):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        time.sleep(pause)
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def running_front(folder, **settings):
    """A client of a real HAProxy, whose replicas are all one Engine."""
    if not system.which("haproxy"):
        pytest.skip("needs haproxy")
    plan = FakeFleet(folder, {"a": atlas()}).write({"ocr": service("a", port=18888, **settings)}).plan()
    config = localised(calls(plan, "proxy.install")[0].arguments["config"], folder)
    (folder / "keys").write_text(key_hash("right") + "\n")
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), Engine) as engine,
        socket.create_server(("127.0.0.1", 0)) as door,
    ):
        engine.abandoned = threading.Event()
        threading.Thread(target=engine.serve_forever, args=(0.02,)).start()
        config = re.sub(r"127\.0\.0\.1:\d+", f"127.0.0.1:{engine.server_port}", config)
        config = re.sub(r"(?m)^ *(stats socket|maxconn|user|group) .*", "", config)
        # Long, so that whatever waits for it fails.
        config = config.replace("inspect-delay 5s", "inspect-delay 5m")
        (folder / "front.cfg").write_text(config.replace("bind :18888", f"bind fd@{door.fileno()}"))
        argv = [system.which("haproxy"), "-db", "-n", "100", "-f", folder / "front.cfg"]
        process = subprocess.Popen(argv, pass_fds=[door.fileno()])
        try:
            with httpx.Client(
                base_url=f"http://127.0.0.1:{door.getsockname()[1]}", trust_env=False, timeout=20
            ) as client:
                yield client, engine
        finally:
            process.kill()
            process.wait()
            engine.shutdown()


CHAT = "/v1/chat/completions"
RIGHT, WRONG = ({"Authorization": f"Bearer {key}"} for key in ("right", "EMPTY"))


def test_the_key_is_required_unless_it_is_turned_off_and_the_refusal_says_how(tmp_path):
    with running_front(tmp_path) as (client, _):
        assert [client.get("/v1/models", headers=each).status_code for each in ({}, WRONG, RIGHT)] == [401, 401, 200]
        message = client.post(CHAT, headers=WRONG).json()["error"]["message"]
    assert "api_key: false" in message and "media_domains" in message


def test_without_a_key_only_the_model_is_open(tmp_path):
    with running_front(tmp_path, api_key=False) as (client, _):
        for path, statuses in {
            "/v1/models": [200, 200, 200],
            "/metrics/replica/0": [401, 401, 200],
            "/metrics/gate/0": [401, 401, 404],
            "/invocations": [404, 404, 404],
        }.items():
            assert [client.get(path, headers=each).status_code for each in ({}, WRONG, RIGHT)] == statuses
        assert client.get("/metrics").status_code == 401


def test_a_refused_url_names_media_domains_and_other_answers_pass(tmp_path):
    with running_front(tmp_path, api_key=False) as (client, _):
        for size in (0, 20 << 20):
            reply = client.post(CHAT, content=bytes(size) + b"url")
            assert reply.status_code == 400 and "media_domains" in reply.json()["error"]["message"]
        assert client.post(CHAT, content="bad").text == "another fault"
        assert client.post(CHAT, content="quote").text == "must be from one of the allowed domains"


def test_looking_for_that_refusal_holds_up_no_stream_hang_up_or_crash(tmp_path):
    with running_front(tmp_path, api_key=False) as (client, engine):
        with pytest.raises(httpx.ReadTimeout):
            client.post(CHAT, content="think", timeout=httpx.Timeout(20, read=0.5))
        assert engine.abandoned.wait(20)
        with client.stream("POST", CHAT, content="stream") as reply:
            assert next(reply.iter_lines()) == "first"
        assert client.post(CHAT, content="crash").status_code == 502


def keyless_calls(plan):
    return sorted(call.arguments["name"] for call in calls(plan, "proxy.install") if "no API key" in call.summary)


@pytest.mark.parametrize("port", [18888, 9000])
def test_a_gateway_keeps_the_key_until_all_services_of_a_pool_drop_it(tmp_path, port):
    fleet = FakeFleet(tmp_path, {"a": atlas(), "b": atlas(), "c": atlas(), "g": host()})

    def write(one, two):
        services = {"one": service("ac", port=18888, api_key=one), "two": service("b", port=port, api_key=two)}
        return fleet.write(services, gateways=["g"])

    assert keyless_calls(write(True, True).deploy()) == []
    assert "api_key" not in fleet.hosts["g"].proxies["gateway"].routes["one"]
    with pytest.raises(InputError, match=r"one\.api_key.*two needs the key"):
        write(False, True)
    first = write(False, False).deploy(services=["one"])
    assert keyless_calls(first) == ["one", "one"] and not moves(first)
    assert keyless_calls(fleet.deploy(services=["two"])) == ["gateway", "two"]
    assert keyless_calls(fleet.removal(["c"])) == ["gateway"]
    back = write(True, True).deploy(services=["one"])
    assert calls(back, "proxy.install", "g") and keyless_calls(back) == []


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"api_key": "sk-secret"}, "OCRFLEET_API_KEY")],
)
def test_a_key_that_would_not_be_asked_for_is_refused(tmp_path, settings, words):
    with pytest.raises(InputError, match=words) as refusal:
        FakeFleet(tmp_path, {}).write({"ocr": service("a", **settings)})
    assert "sk-secret" not in str(refusal.value)
