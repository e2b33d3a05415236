"""Real vLLM on the CPU, on two hosts behind a gateway."""

import pytest

from tests.lab.harness import chat_body, lossless, picture, running_lab

PROMPT = "Transcribe the text."


@pytest.fixture(scope="module")
def site():
    with running_lab(cpu=2, gw=1) as site:
        site.pyinfra("all", "-y")
        yield site


def test_it_reads_an_image(site):
    assert "order 5163 shipped" in site.read("cpu", "Order 5163 shipped", prompt=PROMPT).lower()
    site.cli("plan", "--check")


def test_an_upgrade_across_two_real_replicas_loses_nothing(site):
    old, model, page = site.release("cpu"), site.endpoint("cpu")["model"], picture("Receipt 2048")
    bodies = [chat_body(model, PROMPT, page, temperature=0, max_tokens=32, stream=each) for each in (False, True)]
    with site.edit("cpu") as service:
        service["serve"] = {"max-num-seqs": 3}
    with lossless(site, "cpu", clients=1, bodies=bodies, accept=lambda text: "2048" in text):
        site.deploy()
    assert site.release("cpu") != old
