"""Talking to one of our running HAProxy processes."""

from __future__ import annotations

import contextlib
import csv
import re
import socket
from pathlib import Path
from typing import Callable

from ..layout import RUN

# The server of a request that waits for one. HAProxy keeps it waiting even when the last server has gone.
QUEUE = "<none>"


def run_folder(name: str) -> Path:
    return RUN / name


def ask(name: str, command: str) -> str:
    """The answer to a runtime command, or nothing when the proxy is not running."""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(5)
            connection.connect(str(run_folder(name) / "admin.sock"))
            connection.sendall(command.encode() + b"\n")
            return b"".join(iter(lambda: connection.recv(65536), b"")).decode()
    except OSError:
        return ""


class AdminSocket:
    """A connection to the process that runs now. It stays with that process after a reload, and keeps it alive."""

    PROMPT = b"\n> "

    def __init__(self, name: str) -> None:
        self.connection = socket.socket(socket.AF_UNIX)
        self.connection.settimeout(5)
        with contextlib.suppress(OSError):
            self.connection.connect(str(run_folder(name) / "admin.sock"))
        self.ask("prompt")

    def ask(self, command: str) -> str:
        """Nothing, once the process has ended."""
        answer = b""
        try:
            self.connection.sendall(command.encode() + b"\n")
            while not answer.endswith(self.PROMPT):
                piece = self.connection.recv(65536)
                if not piece:
                    raise ConnectionResetError
                answer += piece
        except OSError:
            self.close()
            return ""
        return answer[: -len(self.PROMPT)].decode()

    def close(self) -> None:
        self.connection.close()


def parse_info(answer: str) -> dict[str, str]:
    return dict(line.split(": ", 1) for line in answer.splitlines() if ": " in line)


def info(name: str) -> dict[str, str]:
    return parse_info(ask(name, "show info"))


def stats(name: str) -> dict[str, dict[str, str]]:
    """Rows by "backend/server"."""
    rows = csv.DictReader(ask(name, "show stat").lstrip("# ").splitlines())
    return {f"{row['pxname']}/{row['svname']}": row for row in rows}


def parse_servers(state: str) -> list[dict[str, str]]:
    """From `show servers state`, which a process that was replaced still answers, unlike `show stat`."""
    return list(csv.DictReader(state.partition("# ")[2].splitlines(), delimiter=" "))


def end_requests(asking: Callable[[str], str], backend: str, server: str = QUEUE) -> None:
    """One by one, since a process that was replaced refuses `shutdown sessions server`."""
    pattern = rf"^(0x\w+): .* be={re.escape(backend)} srv={re.escape(server)} "
    for session in re.findall(pattern, asking("show sess"), re.MULTILINE):
        asking(f"shutdown session {session}")
