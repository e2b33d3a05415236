"""Replicas that clients reach with no front: in a virtual environment and in a container."""

import json

import pytest

from ocrfleet.lab.services import add_service
from tests.lab.harness import chat_body, running_lab, send

pytestmark = pytest.mark.ci

PORTS = (8118, 8200)


def test_they_ask_for_the_fleets_key_and_follow_its_changes_with_no_restart():
    with running_lab(cuda=1) as site:
        with site.edit("cuda") as service:
            service |= {"expose": "direct", "devices": [0]}
        exposed = {"expose": "direct", "devices": [1], "port": PORTS[1]}
        add_service(site.lab, "boxed", "paddleocr-vl-cuda-genai-container", ["cuda-1"], **exposed)
        site.deploy()
        body, old, starts = chat_body("PaddleOCR-VL-0.9B", "sleep 0"), site.key, site.starts()

        def statuses(key, body=body, path="/v1/chat/completions"):
            return {send(f"http://{site.lab.hosts['cuda-1']}:{port}", key, body, path)[0] for port in PORTS}

        assert (statuses(old), statuses(None), statuses(None, None, "/health")) == ({200}, {401}, {200})
        assert statuses(old, path="/invocations") == {404}
        assert statuses(old, json.dumps({"prompt_embeds": "AAAA"}).encode(), "/v1/completions") == {400}
        site.cli("key", "add", "-y")
        assert site.key != old and statuses(site.key) == statuses(old) == {200}
        site.cli("key", "retire", "-y")
        assert (statuses(site.key), statuses(old)) == ({200}, {401})
        assert site.starts() == starts
        site.cli("verify")
