"""Hosts as the probe would report them, and a fleet of them that carries out plans in memory."""

import itertools
import json

import yaml

from ocrfleet.artifacts.private import hook_texts, secret_values
from ocrfleet.lab.standins import npu_smi
from ocrfleet.onhost.files import sha256
from ocrfleet.onhost.serve.floating import settings_hash
from ocrfleet.plan.deploy import DeployPlanner
from ocrfleet.plan.model import Checkout, Phase, Survey
from ocrfleet.plan.outcome import judge
from ocrfleet.plan.preflight.ownership import find_strangers, taking_over
from ocrfleet.plan.remove import plan_removal
from ocrfleet.plan.rollback.planner import plan_rollback
from ocrfleet.plan.traffic.proxies import Certificate, Member, stored_routes
from ocrfleet.plan.trials.rules import Intent
from ocrfleet.release.contents import Blob, Runtime, Weights
from ocrfleet.release.model import Release
from ocrfleet.site.images import chosen_image
from ocrfleet.sitefile import load_site
from ocrfleet.ssh.program import agent_archive
from ocrfleet.state.keys import KeySet, key_hash
from ocrfleet.state.ledger import Ledger
from ocrfleet.state.snapshot import (
    FloatingAddress,
    FoundFile,
    InstalledService,
    Machine,
    Owner,
    Proxy,
    Replica,
    Snapshot,
    ToolOutput,
)

UNSEEN = ("prune.collect", "images.try_out", "runtime.create", "runtime.install", "runtime.patch")
INSTALLABLE = {"podman": "bin", "keepalived": "sbin"}
KEYS = KeySet().adding("a key", "2026-01-01")
NPU = {"name": "910B3", "health": "OK", "used_mib": 3400, "total_mib": 65536, "pids": []}
GPU = {"name": "NVIDIA L40S", "used_mib": 0, "total_mib": 46068, "capability": "8.9", "mig": "Disabled", "pids": []}


def host(**changes):
    """A sound host with no accelerator and nothing of ours. `changes` are fields of its Machine."""
    fields = {
        "arch": "x86_64",
        "glibc": "2.35",
        "systemd": True,
        "cpus": list(range(64)),
        "system_python": "/usr/bin/python3",
        "pythons": {"3.11": {"path": "/usr/bin/python3.11", "headers": True}},
        "package_manager": "apt",
        "packages": ["libjemalloc2", "libnuma1"],
        "tools": {"haproxy": "/usr/sbin/haproxy", "git": "/usr/bin/git", "g++": "/usr/bin/g++", "clang++": None},
        "haproxy": "2.6",
        "free_bytes": 10**12,
        "state_free_bytes": 10**12,
        "closed_folder": None,
        "listeners": [],
        "owners": {},
        "commands": {},
        "files": {},
        "node_groups": [],
        "blobs": [],
    }
    return Snapshot(machine=Machine(**fields | changes))


def printed(text, status=0):
    return ToolOutput(status=status, output=text)


def atlas(
    count=2, cards=None, driver="25.2.0", cann="8.3.RC2", nnal="8.3.RC2", operators=True, commands=None, **changes
):
    """`cards` holds, by number, how a card differs from NPU."""
    found = [NPU | {"id": n} | (cards or {}).get(n, {}) for n in range(count)]
    for card in found:
        card["processes"] = [{"pid": pid, "name": "python", "mib": 100} for pid in card["pids"]]
    inventory = {"driver": driver or "25.2.0", "cards": found}
    outputs = {
        "npus": printed("\n".join(npu_smi.table(inventory)) + "\n"),
        "npu-map": printed("\n".join(npu_smi.mapping(inventory)) + "\n"),
        "npu-topology": printed(""),
    }
    texts = {
        "driver": driver and f"Version={driver}\n",
        "cann": cann and f"version={cann}\n",
        "cann-env": cann,
        "operators": "Version=1\n" if cann and operators else None,
        "nnal": nnal and f"    Ascend-cann-atb : {nnal}\n",
        "nnal-env": nnal,
    }
    files = {name: text and FoundFile(path=f"/usr/local/Ascend/{name}", text=text) for name, text in texts.items()}
    return host(**{"arch": "aarch64", "commands": outputs | (commands or {}), "files": files} | changes)


def cuda(count=2, cards=None, driver="575.51.03", commands=None, **changes):
    """`cards` holds, by number, how a card differs from GPU."""
    gpus = ["index, uuid, name, driver_version, memory.total [MiB], memory.used [MiB], compute_cap, mig.mode.current"]
    apps = ["gpu_uuid, pid"]
    for number in range(count):
        card, uuid = GPU | (cards or {}).get(number, {}), f"GPU-{number:08}-0000-0000-0000-000000000000"
        memory = f"{card['total_mib']} MiB, {card['used_mib']} MiB"
        gpus.append(f"{number}, {uuid}, {card['name']}, {driver}, {memory}, {card['capability']}, {card['mig']}")
        apps += [f"{uuid}, {pid}" for pid in card["pids"]]
    outputs = {"gpus": printed("\n".join(gpus) + "\n"), "gpu-apps": printed("\n".join(apps) + "\n")}
    return host(commands=outputs | (commands or {}), **changes)


class Artifacts:
    """Pins without downloads. Each platform has a runtime of its own, which a recipe's `packages` change."""

    def runtime(self, service, platform):
        versions = {"vllm": "0.13.0"} | {name: each.version for name, each in service.packages.items() if each.version}
        wheels = [
            blob(f"{name.replace('-', '_')}-{version}-py3-none-{platform.arch}.whl")
            for name, version in versions.items()
        ]
        if service.image:
            image = f"{chosen_image(service, platform.chip).rpartition(':')[0]}@sha256:{sha256(str(platform.chip))}"
            return Runtime(python=platform.python, wheels=[], patches=[], image=image)
        return Runtime(python=platform.python, wheels=wheels, patches=[])

    def weights(self, service):
        file = blob(f"{service.weights.modelscope}-{service.weights.revision}.safetensors")
        return Weights(files=[file], host_path=service.weights.host_path)

    secrets, hooks = staticmethod(secret_values), staticmethod(hook_texts)

    def installer(self, platform):
        return blob("uv.whl")

    def python(self, platform):
        return [blob("micromamba-2-0.tar.bz2"), blob(f"python-{platform.python}.0-{platform.arch}.conda")]

    def image(self, image, platform):
        return []

    def supplied(self, path):
        return [blob(path.name)]


def blob(name):
    return Blob(name=name, sha256=sha256(name), size=10**8)


def service(hosts, recipe="atlas", **overrides):
    return {"recipe": f"paddleocr-vl-{recipe}", "hosts": list(hosts), **overrides}


class FakeFleet:
    def __init__(self, folder, hosts):
        self.file, self.hosts = folder / "fleet.yml", hosts
        self.unreachable = set()
        self.texts, self.addresses = {}, {}
        self.key, self.checkout = "a key", Checkout("here")
        for name, each in hosts.items():
            each.boot = each.boot or f"boot of {name}"
        self.clock = itertools.count()

    def write(self, services, **rest):
        self.file.write_text(yaml.safe_dump({"services": services, **rest}, sort_keys=False))
        self.site = load_site(self.file)
        return self

    def survey(self, limit=None, services=None):
        services = services or list(self.site.services)
        named = [*(name for each in services for name in self.site.members[each]), *self.site.gateways]
        names = [name for name in named if limit is None or name in limit]
        snapshots = {name: self.hosts[name].model_copy(deep=True) for name in names if name not in self.unreachable}
        lost = {name: "timed out" for name in names if name in self.unreachable}
        others = {
            name: self.hosts[name] for name in self.site.all_hosts if name not in names and name not in self.unreachable
        }
        strangers = find_strangers(self.site.name, key_hash(self.key), snapshots, lambda: others)
        began = f"{next(self.clock):06}"
        return Survey(snapshots, lost, services, self.address, began, lambda: others, strangers, checkout=self.checkout)

    def address(self, name):
        return self.site.settings(name).address or name

    def judged(self, plan, survey, waive=()):
        judge(plan, self.site, survey, waive)
        return plan

    def plan(self, limit=None, services=None, waive=(), tls=None, trial=None, promote=False):
        survey = self.survey(limit, services)
        survey = taking_over(survey) if "site" in waive else survey
        for name in survey.snapshots.keys() & self.site.gateways:
            survey.snapshots[name].tried_members = self.tried_members(name, survey.services)
        planner = DeployPlanner(self.site, survey, waive, tls or Certificate(), Intent.of(trial, promote))
        planner.preflight()
        if not planner.plan.blocked:
            planner.complete(Artifacts(), KeySet().adding(self.key, "2026-01-01"))
        return self.judged(planner.plan, survey, waive)

    def tried_members(self, gateway, services):
        """A host answers under its name and its `addresses`, on the ports of its front."""
        stored, tried = stored_routes(self.hosts[gateway]), {}
        for name in stored.keys() & services:
            port = self.site.services[name].port
            for member in stored[name].members.keys() & self.site.members[name]:
                if stored[name].members[member] != Member(address=self.address(member), port=port):
                    there = self.address(member) in (member, *self.addresses.get(member, ()))
                    answers = there and port in self.hosts[member].proxies[name].ports
                    tried[f"{name}.{member}"] = None if answers else "Connection refused"
        return tried

    def deploy(self, **options):
        return self.apply(self.plan(**options))

    def rollback(self, limit=None):
        survey = self.survey(limit)
        return self.judged(plan_rollback(self.site, survey, ()), survey)

    def removal(self, hosts, services=(), waive=()):
        survey = self.survey([*hosts, *self.site.gateways])
        survey.snapshots.update({name: self.hosts[name] for name in hosts if name not in self.site.all_hosts})
        return self.judged(plan_removal(self.site, survey, hosts, services), survey, waive)

    def refit(self, name, other):
        """Give a host another's hardware and software, and keep what we installed."""
        self.hosts[name].machine = other.machine

    def replicas(self, name, service="ocr"):
        return self.hosts[name].service(service).replicas

    def apply(self, plan, commit=True):
        """Do what a run does in which every replica passes. Without `commit`, it dies after the last wave."""
        assert not plan.blocked, [str(finding) for finding in plan.findings]
        for phase in Phase:
            if phase is Phase.FRONT_UPDATE:
                for rollout in plan.rollouts:
                    for move in rollout.moves.values():
                        self._switch(rollout.service, move)
                    for name, call in rollout.commits.items() if commit else ():
                        self._call(name, verb_of(call), **call.arguments)
                if not commit:
                    break
            for name in self.hosts:
                for call in plan.calls.get((name, phase), []):
                    self._call(name, verb_of(call), **call.arguments)
        return plan

    def _switch(self, service, move):
        replicas = self.replicas(move.host, service)
        settings = json.loads(self.texts[f"{move.target}/replica.json"])
        for number in move.displaces:
            replicas.pop(number, None)
        replicas[move.device] = Replica(
            instance=move.target,
            good=replicas[move.device].good if move.device in replicas else None,
            good_trees=replicas[move.device].good_trees if move.device in replicas else [],
            state="ready",
            trees=[settings["runtime"], settings["weights"]],
            **{key: settings[key] for key in ("port", "direct", "model", "engine", "vlm")},
        )

    def _call(self, where, verb, **given):
        found = self.hosts[where]
        match verb:
            case "base.prepare":
                found.root, found.python, found.epoch = given["root"], given["python"], 1
                found.agent = sha256(agent_archive())
            case "runtime.seal" | "images.build" | "weights.place" | "weights.link" | "cann.install":
                found.trees[given["path"]] = None
            case "flags.ask":
                assert (
                    given["runtime"] in found.trees
                    and f"{given['instance']}/launch" in found.service(given["service"]).files
                )
            case "base.stage":
                self._stage(found.services.setdefault(given["service"], InstalledService()), given)
            case "proxy.set_keys":
                found.keys, found.keys_applied = KeySet(**given["keys"]), True
            case "proxy.install":
                hashes = {key: sha256(given[key]) for key in ("config", "unit")}
                found.proxies[given["name"]] = Proxy(**hashes, running=True, drift=None, **given["details"])
                if given["tls"]:
                    found.tls, found.certificate = sha256(given["tls"]), given["tls"]
            case "identity.claim":
                found.owner = Owner(**given["owner"])
            case "heal.install":
                found.heal = sha256(given["service"] + given["timer"])
            case "proxy.uninstall":
                del found.proxies[given["name"]]
            case "services.commit":
                installed = found.services[given["service"]]
                installed.ledger = Ledger(**given["ledger"])
                for device in given["devices"]:
                    installed.replicas[device].good = installed.replicas[device].instance
                    installed.replicas[device].good_trees = installed.replicas[device].trees
            case "comparison.begin":
                found.services[given["service"]].ledger = Ledger(**given["ledger"])
            case "floating.install":
                settings = settings_hash(given["config"], given["unit"], given["peers"])
                holds = not any(
                    each.floating and each.floating.holds for each in self.hosts.values() if each is not found
                )
                state = {"running": True, "holds": holds, "withdrawn": False}
                found.floating = FloatingAddress(addresses=given["addresses"], settings=settings, **state)
            case "floating.uninstall":
                found.floating = None
            case "uninstall.replicas":
                for device in given["devices"]:
                    found.services[given["service"]].replicas.pop(device, None)
            case "uninstall.service":
                del found.services[given["name"]]
                found.proxies.pop(given["name"], None)
            case "firewall.open_ports":
                found.opened_ports += given["ports"]
                found.machine.firewall.open += [(port, port) for port in given["ports"]]
            case "firewall.close_ports":
                found.opened_ports = [port for port in found.opened_ports if port not in given["ports"]]
                found.machine.firewall.open = [
                    run for run in found.machine.firewall.open if run[0] not in given["ports"]
                ]
            case "os_packages.install" | "os_packages.install_files":
                found.machine.tools |= {
                    name: f"/usr/{INSTALLABLE[name]}/{name}" for name in given["names"] if name in INSTALLABLE
                }
            case _:
                assert verb in UNSEEN, f"the fake fleet cannot do {verb}"

    def _stage(self, installed, given):
        installed.base_port = given["settings"]["base_port"]
        installed.drain_timeout = given["settings"]["drain_timeout"]
        for item in given["contents"]:
            item = {"text": self.texts.get(item.get("like"))} | item
            self.texts[item["path"]] = item["text"]
            installed.files[item["path"]] = sha256(item["text"])
            if item["path"].endswith("/release.json"):
                release = Release(**{k: v for k, v in json.loads(item["text"]).items() if k != "format"})
                installed.releases[release.id] = release


def verb_of(call):
    """Such as proxy.install."""
    return f"{call.function.__module__.rpartition('.')[2]}.{call.function.__name__}"


def calls(plan, verb, where=None):
    chosen = (each for (name, _), each in plan.calls.items() if where in (None, name))
    return [call for each in chosen for call in each if verb_of(call) == verb]


def moves(plan):
    return {key: move for rollout in plan.rollouts for key, move in rollout.moves.items()}
