"""Talking to one of our running HAProxy processes."""

from __future__ import annotations

import csv
import socket
from pathlib import Path

from .layout import RUN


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


def info(name: str) -> dict[str, str]:
    return dict(line.split(": ", 1) for line in ask(name, "show info").splitlines() if ": " in line)


def stats(name: str) -> dict[str, dict[str, str]]:
    """Rows by "backend/server"."""
    rows = csv.DictReader(ask(name, "show stat").lstrip("# ").splitlines())
    return {f"{row['pxname']}/{row['svname']}": row for row in rows}
