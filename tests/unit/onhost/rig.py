"""A host's front and gateway as real HAProxy on loopback, rendered by the host's own code, before mock engines."""

import contextlib
import http.server
import json
import re
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx

from ocrfleet.onhost import layout, records, system
from ocrfleet.onhost.serve import haproxy, pool, proxy
from ocrfleet.onhost.serve.replica import IN, LocalReplica
from ocrfleet.plan.render import render
from ocrfleet.plan.traffic.proxies import Member
from ocrfleet.state.keys import KeySet

CHAT, PARSE = "/v1/chat/completions", "/layout-parsing"
KEYS = KeySet().adding("right", "")
PAGE_TEXT = "a page"


def eventually(condition):
    assert system.wait_until(condition, 20, 0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Handler(http.server.BaseHTTPRequestHandler):
    """Holds a request whose body is "hold" until `release`."""

    def do_GET(self):
        self.answer(200, {})

    def do_POST(self):
        engine = self.server
        engine.headers = self.headers
        engine.order.append(self.headers["x-name"])
        if length := self.headers["Content-Length"]:
            body = self.rfile.read(int(length))
        else:
            body = b"".join(iter(self.rfile.readline, b"0\r\n")) + self.rfile.readline()
        if body == b"hold":
            engine.held.append(self)
        if body == b"hold" or engine.stuck:
            engine.release.wait(60)
        reading = {"choices": [{"message": {"content": engine.text}}]}
        self.answer(engine.status, reading if engine.status == 200 else {"error": {}})

    def answer(self, status, content):
        body = json.dumps(content).encode()
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Engine(http.server.ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.text, self.status, self.stuck, self.held, self.release = PAGE_TEXT, 200, False, [], threading.Event()
        self.order = []
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()

    def close(self):
        self.release.set()
        self.shutdown()
        self.server_close()


class Rig:
    def __init__(self, folder, stack):
        self.folder, self.stack, self.masters, self.ports = folder, stack, {}, {}
        self.threads = ThreadPoolExecutor(16)
        self.client = stack.enter_context(httpx.Client(trust_env=False, timeout=30))
        self.set_keys(KEYS)

    def set_keys(self, keys):
        """On disk. A proxy has those of its last start or reload."""
        proxy.KEYS.write_text(proxy.key_lines(keys.model_dump()))
        records.update(proxy.HOST_FILE, keys=keys.model_dump())

    def engine(self):
        engine = Engine()
        self.stack.callback(engine.close)
        return engine

    def replica(self, service="ocr", device=0, **more):
        """One that has passed the gate, and its engine."""
        engine, each, release = self.engine(), LocalReplica(service, device), self.folder / "releases" / service
        gate = {"mode": "enforce", "timeout": 20, "prompt": "", "max_tokens": 9, "max_error": 0.1}
        where = {"port": engine.server_port, "direct": False}
        settings = {**where, "runtime": "r", "weights": "w", "model": "m", **more, "gate": gate | more.get("gate", {})}
        records.write(release / "pages.json", {"pages": [{"text": PAGE_TEXT, "image": "AAAA"}] * 3})
        records.write(release / str(device) / "replica.json", settings)
        each.folder.mkdir(parents=True)
        (each.folder / "current").symlink_to(release / str(device))
        records.write(each.folder.parent / "service.json", {"drain_timeout": 1})
        pool.move(each, IN, instance=each.current, start="first", **where)
        return each, engine

    def front(self, *replicas, **settings):
        name, ports = replicas[0].service, {each.device: each.live["port"] for each in replicas}
        usual = {"engine": "vllm", "api_key": True, "tls": False, "max_body_mb": 2, "concurrency": 2, "names": ("a",)}
        usual["seats"] = 3
        self.ports[name] = free_port()
        self.load(name, render("front.cfg", name=name, ports=ports, listening=[self.ports[name]], **usual | settings))

    def gateway(self, *fronts, pool="pool-a", max_body_mb=2, engine="vllm"):
        port = self.ports.setdefault(layout.GATEWAY, free_port())
        listeners = {port: {"pool": pool, "max_body_mb": max_body_mb, "engine": engine, "api_key": True}}
        pools = {pool: {name: Member(address="127.0.0.1", port=self.ports[name]) for name in fronts}}
        values = {"name": layout.GATEWAY, "listeners": listeners, "pools": pools, "tls": False, "opened": []}
        self.load(layout.GATEWAY, render("gateway.cfg", **values))

    def load(self, name, config):
        config = config.replace(str(layout.RUN), str(haproxy.RUN)).replace(str(layout.ETC), str(self.folder))
        config = re.sub(r"(?m)^ *(user|group) .*", "", config).replace("maxconn 8000", "maxconn 100")
        config = config.replace("bind :", "bind 127.0.0.1:").replace("tarpit 1s", "tarpit 10ms")
        proxy.config_file(name).write_text(config.replace("inter 1s fall 2", "inter 100ms fall 2"))
        self.reload(name)

    def reload(self, name):
        before = haproxy.info(name).get("Pid")
        proxy.render(name)
        if name in self.masters:
            self.masters[name].send_signal(signal.SIGUSR2)
        else:
            argv = [system.which("haproxy"), "-W", "-db", "-f", haproxy.run_folder(name) / "haproxy.cfg"]
            self.masters[name] = master = subprocess.Popen(
                argv, stdout=self.stack.enter_context(self.log(name).open("a"))
            )
            self.stack.callback(master.wait)
            self.stack.callback(master.terminate)
        eventually(lambda: haproxy.info(name).get("Pid", before) != before)

    def log(self, name):
        return self.folder / f"{name}.log"

    def member(self, name):
        return next(row for row in haproxy.stats(layout.GATEWAY).values() if row["svname"] == name)

    def heard(self, *fronts):
        eventually(lambda: all(self.member(name)["slim"] != "1" for name in fronts))

    def post(self, name, content=b"page", path=CHAT, key="Bearer right", **headers):
        url = f"http://127.0.0.1:{self.ports[name]}{path}"
        return self.client.post(url, content=content, headers={"Authorization": key, **headers})

    def outcome(self, name, *arguments):
        """The status, or None for a connection that was closed."""
        with contextlib.suppress(httpx.RemoteProtocolError, httpx.ReadError):
            return self.post(name, *arguments).status_code

    def hold(self, name, engine, path=CHAT):
        count, outcome = len(engine.held), self.threads.submit(self.outcome, name, b"hold", path)
        eventually(lambda: len(engine.held) > count)
        return outcome
