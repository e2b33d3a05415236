"""Key commands and rollbacks that meet only part of a fleet."""

import pytest

from tests.lab.harness import lossless, running_lab, send

pytestmark = pytest.mark.ci


@pytest.fixture(scope="module")
def site():
    with running_lab(cuda=2, gw=1) as site:
        with site.edit() as content:
            content |= {"name": "ours", "rollout": {"max_unavailable": "50%"}}
            content["ssh"]["timeout"] = 3
            content["services"]["cuda"] |= {"hosts": ["cuda-1"], "env": {"LAB_TAG": "good"}}
        site.deploy()
        yield site


def test_key_commands_that_missed_a_host_are_finished(site):
    old, (first,) = site.key, site.report("key", "list")["keys"]
    for command in (["add"], ["retire", first["id"]]):
        site.lab.cut("gw-1")
        site.cli("key", *command, "-y", code=1)
        site.lab.mend("gw-1")
        new = site.key
        site.cli("key", *command, "-y")
        assert site.key == new != old
        assert len(site.report("key", "list")["keys"]) == (2 if command == ["add"] else 1)
    assert [send(site.endpoint("cuda")["url"], key, path="/v1/models")[0] for key in (old, new)] == [401, 200]


def test_another_sites_keys_are_not_listed(site):
    with site.restored():
        with site.edit() as content:
            content["name"] = "theirs"
        assert 'the site "ours"' in site.cli("key", "list", code=1).stderr


def test_no_request_reaches_a_bad_release_on_the_host_that_came_with_it(site):
    with site.edit("cuda") as service:
        service |= {"hosts": ["cuda-1", "cuda-2"], "env": {"LAB_TAG": "bad"}}
    site.deploy()
    with lossless(site, "cuda"):
        site.cli("rollback", "-y")
    with lossless(site, "cuda") as load:
        assert [each["host"] for each in site.replicas()] == ["cuda-1"] * 2
    assert all(who.endswith(":good") for who in load.served)
    site.set_env("cuda", LAB_TAG="good")
    site.deploy()
    assert len(site.replicas()) == 4
