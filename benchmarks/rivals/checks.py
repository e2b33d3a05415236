"""The end state that every tool must reach, or its time does not count."""

import json

from benchmarks.rivals.tools import Tool
from ocrfleet.plan.staging import pages
from ocrfleet.site.recipe import Gate
from tests.lab.harness import chat_body, eventually, send

MODEL = "PaddleOCR-VL-0.9B"
# What the rollout adds.
FLAG = "max-num-seqs"
PATCHED = {"vllm_ascend/compilation/acl_graph.py": "^LAB_PATCH_4IN1", "torch_npu/npu/utils.py": "^@lru_cache()"}


def url(tool: Tool, host: str) -> str:
    return f"http://{tool.site.lab.hosts[host]}:{tool.port}"


def check_end_state(tool: Tool, new_flag: bool = False) -> None:
    """Each replica is patched, has the right flags, and reads a page through its front, which wants the key."""
    site = tool.site
    body = chat_body(MODEL, "OCR:", pages.draw(pages.TEXTS[0], Gate().size))
    for host in tool.rig.hosts:
        assert send(url(tool, host), "wrong", body)[0] == 401
        check_reading(tool, host, body)
        engines = [line for line in site.sh(host, f"ps -ww -u {tool.user} -o args").splitlines() if " serve " in line]
        assert [f"--{FLAG} " in line for line in engines] == [new_flag] * site.lab.devices, engines
        venv = engines[0].split("/bin/")[0]
        for file, line in PATCHED.items():
            site.sh(host, f"grep -q '{line}' {venv}/lib/python*/site-packages/{file}")


def check_reading(tool: Tool, host: str, body: bytes) -> None:
    readers = set()

    def all_have_read() -> bool:
        code, text = send(url(tool, host), tool.key, body)
        # A rival is done when its engines are healthy, which its front learns a moment later.
        if code != 503:
            reply = json.loads(text)
            assert reply["choices"][0]["message"]["content"].strip() == pages.TEXTS[0], text
            readers.add(reply["system_fingerprint"])
        return len(readers) == tool.site.lab.devices

    eventually(lambda: any(all_have_read() for _ in range(tool.site.lab.devices)), timeout=10)
