"""A fleet of its own within the lab, on which trials run one after another."""

import contextlib
import dataclasses
import random
import shutil
import threading
import time

import yaml

from ocrfleet.lab.system import STATE
from ocrfleet.plan.staging import pages
from ocrfleet.site.recipe import Gate
from tests.lab.harness import Load, Site, chat_body
from tests.lab.trials.clients import Clients, NoAnswerError, post

SERVICE, MODEL = "cuda", "reader"
SERVERS, GATEWAYS = 3, 2
RUN_SECONDS = 180
# One of the gate's, which the stand-in engines need no Tesseract for.
PAGE = pages.draw(pages.TEXTS[0], Gate().size)


def checkout(lab, file):
    lab = dataclasses.replace(lab)
    object.__setattr__(lab, "site_file", file)
    return lab


class Lane(Site):
    """Two gateways, two hosts of two devices, and a spare host. Each trial leaves it so."""

    def __init__(self, lab, number):
        self.gateways = lab.names("gw")[GATEWAYS * number :][:GATEWAYS]
        *self.servers, self.spare = lab.names(SERVICE)[SERVERS * number :][:SERVERS]
        content = yaml.safe_load(lab.site_file.read_text())
        hosts = {host: lab.hosts[host] for host in (*self.servers, self.spare, *self.gateways)}
        super().__init__(checkout(dataclasses.replace(lab, hosts=hosts), STATE / f"lane-{number}" / "fleet.yml"))
        service = content["services"][SERVICE]
        service |= {"hosts": self.servers, "gate": {"timeout": 10}, "serve": {"served-model-name": MODEL}}
        content |= {"name": f"lane-{number}", "gateways": self.gateways, "rollout": {"max_unavailable": "50%"}}
        content["ssh"]["timeout"] = 8
        self.file, self.usual = self.lab.site_file, yaml.safe_dump(content)
        self.file.parent.mkdir()
        self.title, self.story, self.clients = "", [], None
        # The site file before the last trial, if a rollback can go back to it.
        self.earlier = None

    def set_up(self, *options):
        self.file.write_text(self.usual)
        self.change(f"fresh{time.time():.0f}")
        self.deploy(*options)

    def recover(self):
        """After a failed trial, so that the next starts from a sound fleet."""
        self.earlier = None
        for host in self.lab.hosts:
            self.lab.start(host)
            self.lab.mend(host)
            self.sh(host, "systemctl stop filler; rm -f /filler /etc/lab/fault-*", check=False)
        self.cli("remove", "-y", "--limit", ",".join(self.lab.hosts), "--waive", "floor", code=None, read=False)
        self.set_up()

    def evidence(self):
        """What the commands said, and what the hosts logged around the first lost request."""
        text = "".join(line for said in self.story for line in said)
        for request in self.clients.lost[:1] if self.clients else ():
            span = f"--since @{request.ended - 2:.3f} --until @{request.ended + 1:.3f}"
            for host in self.lab.hosts:
                with contextlib.suppress(Exception):
                    text += self.sh(host, f"journalctl -q -o short-unix {span} -u 'ocrfleet-*' | tail -n 30") + "\n"
        return text

    def change(self, tag, weights=False):
        with self.edit(SERVICE) as service:
            service["env"] = {"LAB_TAG": tag}
            if weights:
                (folder := self.file.with_name(tag)).mkdir()
                (folder / "config.json").write_text("{}")
                (folder / "model.safetensors").write_bytes(random.Random(tag).randbytes(5_000_000))
                service["weights"] = {"path": str(folder), "expect": ["config.json"]}

    def copy(self, name, with_key=True):
        """Another checkout of the site."""
        (folder := self.file.parent / name).mkdir()
        for suffix in (".yml", ".lock", ".key") if with_key else (".yml", ".lock"):
            shutil.copy(self.file.with_suffix(suffix), folder)
        return Site(checkout(self.lab, folder / self.file.name))

    def entrances(self):
        """Each gateway's URL, and the model's name, as the site file has them."""
        service = yaml.safe_load(self.file.read_text())["services"][SERVICE]
        port = service.get("gateway_port", service["port"])
        urls = {host: f"http://{self.lab.hosts[host]}:{port}/v1" for host in self.gateways}
        return urls, service["serve"]["served-model-name"]

    def read_pages(self, but=None, patience=0):
        urls, model = self.entrances()
        for host in urls.keys() - {but}:
            deadline = time.monotonic() + patience
            while True:
                try:
                    code, reply = post(urls[host], self.key, chat_body(model, "OCR:", PAGE))
                except NoAnswerError as error:
                    code, reply = None, str(error)
                if code == 200 or time.monotonic() > deadline:
                    break
                time.sleep(0.5)
            assert code == 200, f"after exit 0, {host} reads no page: {code} {reply}"
            assert Load.text_of(reply).split() == pages.TEXTS[0].split(), f"after exit 0, {host} misreads: {reply}"

    @contextlib.contextmanager
    def load(self):
        urls, model = self.entrances()
        self.clients = Clients(urls.values(), model, lambda: self.key)
        with self.clients:
            yield self.clients

    @contextlib.contextmanager
    def running(self, *arguments, site=None):
        """The command's process, and its lines as they come. Clients hear them too."""
        process, said = (site or self).start("ocrfleet", *arguments), [f"$ ocrfleet {' '.join(arguments)}\n"]
        self.story.append(said)
        watchdog = threading.Timer(RUN_SECONDS, process.kill)
        watchdog.start()

        def lines():
            for line in process.stderr:
                said.append(f"{time.time():.2f} {line}")
                if self.clients:
                    self.clients.follow(line)
                yield line

        try:
            yield process, lines()
            said += [process.communicate()[0], f"exit {process.returncode}\n"]
            assert watchdog.is_alive(), "the run hung"
            assert "Traceback" not in "".join(said)
        finally:
            watchdog.cancel()
            process.kill()

    def cli(self, *arguments, code=0, site=None, read=True):
        """Its exit code and what it said. After each that exits 0, a page is read through every gateway."""
        with self.running(*arguments, site=site) as (process, lines):
            process.text = "".join(lines)
        assert code is None or process.returncode == code, f"exit {process.returncode}, and not {code}"
        if process.returncode == 0 and read:
            self.read_pages()
            if self.clients:
                self.clients.forget_ended()
        return process
