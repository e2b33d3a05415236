"""Driving ocrfleet against the lab as a user would, and sending it traffic."""

import base64
import contextlib
import http.client
import io
import json
import os
import random
import re
import subprocess
import sys
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml
from PIL import Image, ImageDraw, ImageFont
from pyinfra.connectors.sshuserclient.client import get_ssh_config

from ocrfleet.lab import lifecycle
from ocrfleet.lab.fleet import Lab
from ocrfleet.lab.image import DEBIAN
from ocrfleet.sitefile import load_fleet
from ocrfleet.ssh.installations import read_installations
from ocrfleet.state import status

REPO = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
CHANGEABLE = "/etc /opt /var/lib/ocrfleet /var/lib/dpkg /root /tmp"
# Engines write their homes, and a resident unit saves the usage every 30 s, which also touches that file's folder.
UNPROMPTED = "-path '*/home/*' -prune -o -path '/var/lib/ocrfleet/*usage.json*' -o -path /var/lib/ocrfleet"
DISK_STATE = f"find {CHANGEABLE} {UNPROMPTED} -o -printf '%p %s %T@\\n' 2>&1 | sort"


def eventually(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.3)
    return result


def picture(text, size=(512, 512)):
    image = Image.new("RGB", size, "white")
    font = ImageFont.load_default(44)
    ImageDraw.Draw(image).text((size[0] / 2, size[1] / 2), text, fill="black", font=font, anchor="mm")
    png = io.BytesIO()
    image.save(png, "PNG")
    return png.getvalue()


def chat_body(model, prompt, image=None, **more):
    content = [{"type": "text", "text": prompt}]
    if image:
        link = "data:image/png;base64," + base64.b64encode(image).decode()
        content.insert(0, {"type": "image_url", "image_url": {"url": link}})
    return json.dumps({"model": model, "messages": [{"role": "user", "content": content}], **more}).encode()


def send(url, key, body=None, path="/v1/chat/completions", timeout=180):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=timeout)
    try:
        headers = {"Content-Type": "application/json", **({"Authorization": f"Bearer {key}"} if key else {})}
        connection.request("POST" if body else "GET", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


class Site:
    """The lab's site file, and the commands that act on it."""

    def __init__(self, lab):
        self.lab = lab
        self.env = {**os.environ, "OCRFLEET_FILE": str(lab.site_file), "PYINFRA_PROGRESS": "off"}
        self.env.pop("OCRFLEET_API_KEY", None)

    @contextlib.contextmanager
    def edit(self, service=None):
        content = yaml.safe_load(self.lab.site_file.read_text())
        yield content["services"][service] if service else content
        self.lab.site_file.write_text(yaml.safe_dump(content, sort_keys=False))

    @contextlib.contextmanager
    def restored(self):
        text = self.lab.site_file.read_text()
        try:
            yield
        finally:
            self.lab.site_file.write_text(text)

    def set_env(self, service, **env):
        with self.edit(service) as settings:
            settings["env"] = env

    def start(self, program, *arguments):
        return subprocess.Popen(
            # A shell starts background jobs with SIGINT ignored, and a user's terminal does not.
            ["env", "--default-signal=INT", BIN / program, *map(str, arguments)],
            cwd=REPO,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, program, *arguments, code=0):
        process = self.start(program, *arguments)
        try:
            out, err = process.communicate(timeout=900)
        finally:
            process.kill()
        assert code is None or process.returncode == code, f"exit {process.returncode}\n{out}\n{err}"
        assert "Traceback" not in err, err
        done = subprocess.CompletedProcess(arguments, process.returncode, out, err)
        done.text = out + err
        return done

    def cli(self, *arguments, code=0):
        return self.run("ocrfleet", *arguments, code=code)

    def pyinfra(self, inventory, *flags, code=0):
        return self.run("pyinfra", *flags, f"inventories/{inventory}.py", "deploy.py", code=code)

    def deploy(self, *arguments, code=0):
        return self.cli("deploy", "-y", *arguments, code=code)

    def report(self, *arguments, code=0):
        return json.loads(self.cli(*arguments, "--json", code=code).stdout)

    def installations(self):
        """What `ocrfleet status` reads, without the second that it takes to start."""
        fleet = load_fleet(self.lab.site_file)
        get_ssh_config.cache.clear()
        return read_installations(fleet, fleet.all_hosts, 15)[0]

    def replicas(self, service=None):
        return list(status.replicas(self.installations(), [service] if service else []))

    def all_ready(self, service=None):
        return {each["state"] for each in self.replicas(service)} == {"ready"}

    def release(self, service):
        """The one release that all of a service's replicas are ready on."""
        ((release, state),) = {(each["release"], each["state"]) for each in self.replicas(service)}
        assert state == "ready"
        return release

    def endpoint(self, service, host=None):
        links = status.endpoints(self.installations(), [], self.lab.hosts.get)
        return next(each for each in links if each["service"] == service and host in (None, each["host"]))

    @property
    def key(self):
        return self.lab.site_file.with_suffix(".key").read_text().strip()

    def read(self, service, text, host=None, prompt="OCR:"):
        endpoint = self.endpoint(service, host)
        code, reply = send(endpoint["url"], self.key, chat_body(endpoint["model"], prompt, picture(text)))
        assert code == 200, reply
        return json.loads(reply)["choices"][0]["message"]["content"].strip()

    def sh(self, host, command, **options):
        return self.lab.run(host, command, **options).stdout.strip()

    def starts(self):
        """What identifies each running unit's present start."""
        command = "systemctl show -p Id,InvocationID --value 'ocrfleet-*@*' 'ocrfleet-*-front*' 'ocrfleet-gateway*'"
        return {host: sorted(self.sh(host, command).split()) for host in self.lab.hosts}

    def ssh_commands(self, host):
        return int(self.sh(host, "journalctl --sync; journalctl -u ssh | grep -c 'Starting session' || true"))

    def disk_state(self, host):
        return self.sh(host, DISK_STATE)


@contextlib.contextmanager
def running_lab(devices=2, disk_megabytes=None, debian=DEBIAN, docker=False, **hosts):
    if os.geteuid():
        pytest.skip("the lab needs root")
    lifecycle.up(hosts, devices, disk_megabytes, debian, docker)
    try:
        yield Site(Lab.load())
    finally:
        lifecycle.down()


class Load:
    """Steady traffic of short, slow and streamed requests, some with large images. Nothing is retried."""

    LIMIT_SECONDS = 1800

    def __init__(self, site, service, clients=8, bodies=None, accept=None, pause=0):
        self.pause = pause
        endpoint = site.endpoint(service)
        self.url, self.key = endpoint["url"], site.key
        image = random.Random(0).randbytes(3 << 20)
        self.bodies = bodies or [
            *[chat_body(endpoint["model"], "sleep 0.2")] * 3,
            chat_body(endpoint["model"], "sleep 2"),
            chat_body(endpoint["model"], "sleep 1.5", stream=True),
            chat_body(endpoint["model"], "sleep 0.5", image),
        ]
        self.accept = accept or (lambda text: text == "slept")
        self.served, self.lost = [], []
        self.done = threading.Event()
        self.threads = [threading.Thread(target=self.client, args=(seed,)) for seed in range(clients)]

    @staticmethod
    def text_of(reply):
        if not reply.startswith("data:"):
            return json.loads(reply)["choices"][0]["message"]["content"]
        *events, last = re.findall(r"^data: (.*)$", reply, re.MULTILINE)
        assert last == "[DONE]"
        return "".join(
            choice["delta"].get("content") or "" for each in events for choice in json.loads(each)["choices"]
        )

    def client(self, seed):
        choices, deadline = random.Random(seed), time.monotonic() + self.LIMIT_SECONDS
        while not self.done.wait(self.pause) and time.monotonic() < deadline:
            reply = ""
            try:
                code, reply = send(self.url, self.key, choices.choice(self.bodies))
                assert code == 200
                assert self.accept(self.text_of(reply))
                who = re.search(r'"system_fingerprint": ?"([^"]*)"', reply)
                self.served.append(who and who.group(1))
            except Exception as error:
                self.lost.append(f"{time.strftime('%T')} {error!r} {reply[:200]}")
                time.sleep(0.1)

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        eventually(lambda: self.served or self.lost)
        return self

    def __exit__(self, *exception):
        self.done.set()
        for thread in self.threads:
            thread.join()
        print(f"load: {len(self.served)} served, {len(self.lost)} lost")


@contextlib.contextmanager
def lossless(site, service, **options):
    with Load(site, service, **options) as load:
        yield load
        count = len(load.served)
        eventually(lambda: len(load.served) > count + 1 or load.lost)
    assert load.lost == []


def unpacked_program(package, folder):
    """A Debian package's programs, without installing it and so starting its service."""
    download = ["apt-get", "download", package]
    if subprocess.run(download, cwd=folder, capture_output=True).returncode:
        subprocess.run(["apt-get", "update"], check=True, capture_output=True)
        subprocess.run(download, cwd=folder, check=True, capture_output=True)
    subprocess.run(["dpkg-deb", "-x", next(folder.glob(f"{package}_*.deb")), folder / package], check=True)
    return folder / package / "usr/bin"
