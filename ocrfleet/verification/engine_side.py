"""Running a command from where an engine runs: its mount namespace or container, user, groups and environment."""

import shlex

from ocrfleet.hardware.vendors import Accelerator
from ocrfleet.onhost import layout
from ocrfleet.onhost.system import SYSTEM_PATH, VENDOR_PATH
from ocrfleet.verification.check import refuse, require
from ocrfleet.verification.replica import ReplicaChecks

# CANN compiles its first operator.
SECONDS = 300


def before_the_engine(launcher: str, program: str) -> str:
    """Empty if it starts none. `env` comes first where the site sets a variable that bash keeps to itself."""
    return max((launcher.rpartition(f"\nexec {start}")[0] for start in (program, "/usr/bin/env \\\n")), key=len)


def programs(replica: ReplicaChecks) -> str:
    return "" if replica.release.container else f"{replica.settings['runtime']}/bin/"


def entrance(replica: ReplicaChecks) -> list[str]:
    if container := replica.release.container:
        return [container.engine, "exec", "-i", layout.container_name(replica.service, replica.device)]
    user, unit = layout.ENGINE_USER, replica.remote.unit(replica.unit)
    # With the engine down there is no namespace to enter, and a failing import may still say why it is down.
    namespace = ["nsenter", f"--target={unit['MainPID']}", "--mount"] if unit["MainPID"] != "0" else []
    groups = [word for group in (user, *unit.get("SupplementaryGroups", "").split()) for word in ("-G", group)]
    env = ["env", "-i", f"PATH={SYSTEM_PATH}:{VENDOR_PATH}", f"USER={user}"]
    return [*namespace, "runuser", "-u", user, "-g", user, *groups, "--", *env]


def run_as_engine(replica: ReplicaChecks, *argv: str) -> str:
    """The command's standard output."""
    launcher, folder = "inside" if replica.release.container else "launch", programs(replica)
    setup = before_the_engine(replica.files.get(launcher, ""), folder and shlex.quote(folder))
    require(setup, f"{replica.instance}/{launcher} starts no engine")
    # The launcher may hold secrets, so it goes on standard input.
    stdin = f'{{\n{setup}\ncd "$HOME" && exec {shlex.join(argv)}\n}} </dev/null\n'.encode()
    done = replica.remote.host.run(shlex.join([*entrance(replica), "bash", "-s"]), stdin=stdin, timeout=SECONDS)
    # The vendors' tools print their errors on standard output.
    require(done.succeeded, (done.stderr.strip() or done.stdout.strip())[-600:] or f"{argv[0]} exited with {done.rc}")
    return str(done.stdout)


def device_access(replica: ReplicaChecks, accelerator: Accelerator) -> str:
    pid = replica.pid
    if accelerator.binds_to_namespace and not replica.release.container:
        namespaces = replica.remote.output("readlink", "/proc/1/ns/mnt", f"/proc/{pid}/ns/mnt").split()
        fault = f"pid {pid} has a mount namespace of its own, which takes every chip from the host's other replicas"
        require(len(set(namespaces)) == 1, f"{fault}. Run ocrfleet deploy, and see `systemctl cat {replica.unit}`")
    run_as_engine(replica, *accelerator.access_test)
    return f"{shlex.join(accelerator.access_test)} works from where pid {pid} runs"


def cannot_write(replica: ReplicaChecks) -> str:
    trees = [replica.settings[kind] for kind in ("runtime", "weights")]
    # The owner of a read-only file can make it writable.
    test = ["(", "-writable", "-o", "-user", layout.ENGINE_USER, ")"]
    found = run_as_engine(replica, "find", *trees, "!", "-type", "l", *test, "-print", "-quit")
    refuse(f"the engine can change {path}. Run chown root and chmod go-w on it" for path in found.splitlines())
    return "the engine cannot change its runtime or its weights"
