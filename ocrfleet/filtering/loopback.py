"""An engine's `sitecustomize`, which keeps PyTorch's store on loopback.

The store listens on every address, with no key, whatever host it is given, unless it is handed a socket. vLLM opens it
in a process of its own, which loads no middleware. Every Python that an engine starts runs this, as old as 3.7.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

RENDEZVOUS = "torch.distributed.rendezvous"


def confine(rendezvous: Any) -> None:
    import socket

    open_store = rendezvous.TCPStore

    def on_loopback(*arguments: Any, **named: Any) -> Any:
        given = dict(zip(("host_name", "port", "world_size", "is_master"), arguments), **named)  # noqa: B905
        if not given.get("is_master") or given.get("host_name") != "127.0.0.1":
            return open_store(*arguments, **named)
        with socket.socket() as listener:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                listener.bind(("127.0.0.1", given["port"]))
            except OSError:
                # PyTorch shares the store that this process has there, or else fails in its own words.
                return open_store(*arguments, **named)
            listener.listen()
            # Without libuv, as vLLM does where it hands over a socket itself.
            return open_store(*arguments, **{**named, "master_listen_fd": listener.detach(), "use_libuv": False})

    rendezvous.TCPStore = on_loopback


class Watcher:
    """Waits for the import, since most of these processes never load PyTorch."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == RENDEZVOUS else None
        if spec:
            loader: Any = spec.loader
            run = loader.exec_module

            def run_and_confine(module: Any) -> None:
                run(module)
                confine(module)

            loader.exec_module = run_and_confine
        return spec


def run_the_hidden_one() -> None:
    """The system's or the image's own sitecustomize."""
    here = os.path.dirname(__file__)
    spec: Any = PathFinder.find_spec("sitecustomize", [each for each in sys.path if os.path.abspath(each) != here])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, Watcher())
    run_the_hidden_one()
