"""A script for an engine's own Python, which puts flags to its vLLM's parser and starts nothing.

`python3 vllm_parser.py QUESTION.json WAY` prints one line that begins with MARK, unless vLLM cannot be imported.
"""

from __future__ import annotations

import argparse
import difflib
import importlib
import json
import os
import sys
from typing import Any, NoReturn, Sequence

MARK = "ocrfleet-verdict "
# With the platform's plugin, which may add choices, or as on a host with no accelerator.
WITH_PLUGIN, WITHOUT_PLUGIN = "with-plugin", "without-plugin"
# A longer value may be, or hold, a secret.
LONGEST_SHOWN = 24


class Refused(Exception):
    pass


def refuse(message: str) -> NoReturn:
    raise Refused(message)


def has_plugin() -> bool:
    installed = importlib.import_module("importlib.metadata").distributions()
    return any(entry.group == "vllm.platform_plugins" for each in installed for entry in each.entry_points)


def hide_accelerator() -> None:
    # transformers imports torch_npu wherever it is installed, and that needs CANN and the driver.
    sys.modules["torch_npu"] = None  # type: ignore[assignment]
    os.environ.update(VLLM_PLUGINS="", TORCH_DEVICE_BACKEND_AUTOLOAD="0", CUDA_VISIBLE_DEVICES="")
    platforms: Any = importlib.import_module("vllm.platforms")
    platforms.current_platform = importlib.import_module("vllm.platforms.cpu").CpuPlatform()
    # These may have been built for another torch.
    platforms.current_platform.import_kernels = lambda: None


class Parser:
    """That of `vllm serve`, made as vLLM's own command makes it."""

    def __init__(self) -> None:
        (self.command,) = importlib.import_module("vllm.entrypoints.cli.serve").cmd_init()
        # It moved in vLLM 0.11.1.
        home = sys.modules.get("vllm.utils.argparse_utils") or sys.modules["vllm.utils"]
        self.top = home.FlexibleArgumentParser()
        self.serve: argparse.ArgumentParser = self.command.subparser_init(self.top.add_subparsers(dest="subparser"))
        self.top.error = self.serve.error = refuse

    def complaint(self, words: Sequence[str]) -> str | None:
        try:
            self.command.validate(self.top.parse_args(["serve", "MODEL", *words]))
        except Refused as error:
            message = str(error)
        except (LookupError, OSError, TypeError, ValueError) as error:
            message = f"{type(error).__name__}: {error}"
        else:
            return None
        if message.startswith("unrecognized arguments: "):
            return self.unknown(message.split()[2:])
        for word in words:
            if len(word) > LONGEST_SHOWN and not word.startswith("--"):
                message = message.replace(word, "...").replace(repr(word)[1:-1], "...")
        # What follows in pydantic's messages repeats the value.
        return " ".join(message.split(" [type=")[0].split())[:600]

    def unknown(self, words: Sequence[str]) -> str:
        """By name alone, since the value of a misspelt flag may be a secret."""
        found = []
        for name in (word.split("=")[0] for word in words if word.startswith("--")):
            close = difflib.get_close_matches(name, list(self.serve._option_string_actions), n=1)
            found.append(f"{name} (did you mean {close[0]}?)" if close else name)
        return f"unrecognized arguments: {', '.join(found) or 'a flag has more values than it takes'}"


def main(question: str, way: str) -> None:
    with open(question, encoding="utf-8") as file:
        words = json.load(file)
    plugin = has_plugin()
    hidden = way == WITHOUT_PLUGIN or not plugin
    if hidden:
        hide_accelerator()
    complaint = Parser().complaint(words)
    sure = not (plugin and hidden and "invalid choice" in (complaint or ""))
    print(f"\n{MARK}{json.dumps({'complaint': complaint, 'sure': sure})}", flush=True)
    # torch_npu's exit handlers call the driver.
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
