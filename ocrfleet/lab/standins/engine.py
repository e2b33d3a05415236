"""The engine core: a child process that holds the card, and whose death ends the server."""

import fcntl
import os
import socket
import subprocess
import threading
import time
from collections import Counter
from pathlib import Path

from . import cards, device
from .seats import Seats

# A shell that waits for its parent's pipe to close costs far less memory than a second Python.
CORE = f"printf {cards.ENGINE_TITLE} >/proc/self/comm; read _"


class Engine:
    def __init__(self, utilization: float, sequences: int) -> None:
        inventory = cards.read_inventory()
        self.index = device.visible_card(inventory)
        node = device.open_node(inventory, self.index)
        if self.fault == "crash":
            raise device.crash(inventory)
        if self.fault not in ("", *device.FAULTS):
            raise device.StartError(f"ValueError: LAB_FAULT is {self.fault}, not one of {', '.join(device.FAULTS)}")
        # Of two engines that start together, the second must see the first one's memory.
        fcntl.flock(node, fcntl.LOCK_EX)
        mib = device.memory_to_take(cards.read_inventory()["cards"][self.index], utilization)
        argv = [cards.ENGINE_TITLE, "-c", CORE, str(self.index), str(mib)]
        self.core = subprocess.Popen(argv, executable="/bin/sh", stdin=subprocess.PIPE, pass_fds=[node])
        # Its command line, by which others find it, appears a moment after Popen returns.
        while self.core.poll() is None and not Path(f"/proc/{self.core.pid}/cmdline").read_bytes():
            time.sleep(0.001)
        fcntl.flock(node, fcntl.LOCK_UN)
        os.close(node)
        self.fingerprint = f"{socket.gethostname()}:{self.index}:{os.environ.get('LAB_TAG', '')}"
        self.dead = threading.Event()
        self.seats = Seats(sequences)
        self.counts: Counter[str] = Counter()
        self._counting = threading.Lock()
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def fault(self) -> str:
        return device.fault(self.index)

    def count(self, name: str, change: int) -> None:
        with self._counting:
            self.counts[name] += change

    def kill(self) -> None:
        self.core.kill()
        self.dead.wait()

    def _watch(self) -> None:
        self.core.wait()
        self.dead.set()
