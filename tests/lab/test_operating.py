"""Day 2: looking, draining, healing and monitoring. The tests share one lab and run in order."""

import json
import signal
import socket
import subprocess
import tarfile
import time

import httpx
import pytest

from tests.lab.harness import Load, chat_body, eventually, lossless, running_lab, send, unpacked_program

pytestmark = pytest.mark.ci

TOKEN = "a-token-of-the-sites-own"


@pytest.fixture(scope="module")
def site():
    with running_lab(atlas=2, gw=1) as site:
        with site.edit() as content:
            content["services"]["atlas"].update(gate={"timeout": 6}, env={"MINE": TOKEN}, serve={"max-num-seqs": 4})
            content.update(heal={"interval": 0}, rollout={"max_unavailable": 2})
        site.deploy()
        yield site


def replica(site, host, device):
    return next(each for each in site.replicas() if (each["host"], each["device"]) == (host, device))


def events(site, name):
    return [each for each in site.report("history", "-n", "500")["events"] if each["event"] == name]


def test_status_shows_load_and_memory(site):
    with Load(site, "atlas", clients=4, bodies=[chat_body("PaddleOCR-VL-0.9B", "sleep 1")]):
        report = site.report("status")
    assert report["endpoints"][0]["url"] == f"http://{site.lab.hosts['gw-1']}:18888/v1"
    assert [(each["state"], each["memory_mib"] > 50000) for each in report["replicas"]] == [("ready", True)] * 4
    assert 1 <= sum(each["requests"] for each in report["replicas"]) <= 4


@pytest.mark.long
def test_status_can_watch(site):
    watcher = site.start("ocrfleet", "status", "--watch", "--all")
    headings = (line for line in watcher.stdout if line.startswith("HOST"))
    assert next(headings).split() == next(headings).split()
    watcher.send_signal(signal.SIGINT)
    watcher.communicate(timeout=30)
    assert watcher.returncode == 130


def test_a_frozen_host_is_reported_and_the_others_are_shown(site):
    site.lab.cut("atlas-2")
    try:
        report = site.report("status", "--timeout", "4", code=1)
    finally:
        site.lab.mend("atlas-2")
    assert [each["host"] for each in report["unreachable"]] == ["atlas-2"]
    assert {each["host"] for each in report["replicas"]} == {"atlas-1"}


@pytest.mark.long
def test_logs_are_merged_and_followed(site):
    rows = [json.loads(line) for line in site.cli("logs", "--json", "-n", "400").stdout.splitlines()]
    assert [row["time"] for row in rows] == sorted(row["time"] for row in rows)
    assert {"atlas@1", "atlas-front", "gateway"} <= {row["unit"] for row in rows}
    assert not any("GET /health" in row["text"] for row in rows)
    follower = site.start("ocrfleet", "logs", "atlas-2", "-f", "-n", "1")
    next(follower.stdout)
    send(site.endpoint("atlas", "atlas-2")["url"], None, path="/a-marker")
    assert "atlas-2 atlas-front" in next(line for line in follower.stdout if "/a-marker" in line)
    follower.kill()
    follower.communicate()
    eventually(lambda: not site.sh("atlas-2", "pgrep journalctl || true"))


def test_exec_keeps_its_arguments_whole(site):
    assert site.cli("exec", "--limit", "atlas", "--", "printf", "%s|", "a b", "$HOME").stdout.splitlines() == [
        "atlas-1 | a b|$HOME|",
        "atlas-2 | a b|$HOME|",
    ]
    hosts = site.report("exec", "--timeout", "3", "test $(hostname) != gw-1 || sleep 30", code=1)["hosts"]
    assert [each["exit"] for each in hosts][:2] == [0, 0]
    assert hosts[2]["exit"] in (124, None)


@pytest.mark.long
def test_a_drain_loses_nothing_and_lasts_across_deploys_and_reboots(site):
    assert "no replica on device 7" in site.cli("drain", "-y", "atlas-1:7", code=2).text
    with lossless(site, "atlas") as load:
        site.cli("drain", "-y", "atlas-1:1", "--reason", "fan noise")
        time.sleep(0.5)
        load.served.clear()
        site.set_env("atlas", MINE=TOKEN, LAB_TAG="two")
        site.deploy()
        site.lab.reboot("atlas-1")
        eventually(lambda: any(who == "atlas-1:0:two" for who in load.served[-3:]))
        assert (replica(site, "atlas-1", 1)["state"], replica(site, "atlas-1", 1)["error"][-9:]) == (
            "drained",
            "fan noise",
        )
        site.cli("plan", "--check")
        assert not any(who.startswith("atlas-1:1") for who in load.served)
        site.cli("drain", "-y", "atlas-1")
        site.sh("atlas-1", "systemctl stop ocrfleet-atlas@1")
        site.set_env("atlas", MINE=TOKEN, LAB_TAG="2b")
        site.deploy("--limit", "atlas-1")
        assert site.sh("atlas-1", "systemctl is-active ocrfleet-atlas@1 || true") == "inactive"
        site.cli("undrain", "-y", "atlas-1")
        eventually(lambda: "atlas-1:1:2b" in load.served)
    site.deploy()
    assert events(site, "drain")[0]["reason"] == "fan noise"


def test_a_rolling_restart_loses_nothing(site):
    release, starts = site.release("atlas"), {each["since"] for each in site.replicas()}
    with lossless(site, "atlas"):
        site.cli("restart", "-y")
    assert site.release("atlas") == release
    assert min(each["since"] for each in site.replicas()) > max(starts)


def test_a_failed_deploy_prints_a_diagnosis(site):
    with site.restored():
        site.set_env("atlas", LAB_FAULT="crash")
        text = site.deploy(code=1).text
    assert "  Cause: " in text
    assert "  Remedy: " in text
    site.deploy()


def test_the_support_bundle_holds_no_key_and_no_document(site, tmp_path):
    logged = f"Received request 1: prompt: 'salary of Li Wei', key {site.key}, token {TOKEN}"
    site.sh("atlas-1", "systemd-run --wait --unit=ocrfleet-atlas@9 -p SyslogIdentifier=x echo " + json.dumps(logged))
    site.sh("atlas-1", f"systemd-run --wait --unit=ocrfleet-atlas@8 echo plain {site.key} and {TOKEN} end")
    assert "Nothing is wrong" in site.cli("doctor", "-o", tmp_path / "support.tar.gz").text
    with tarfile.open(tmp_path / "support.tar.gz") as archive:
        text = "".join(archive.extractfile(member).read().decode() for member in archive)
    assert "gate: passed" in text
    assert "plain " in text
    for secret in (site.key, TOKEN, "Li Wei", site.sh("gw-1", "cat /etc/ocrfleet/keys")):
        assert secret not in text


@pytest.fixture(scope="module")
def prometheus(site, tmp_path_factory):
    with site.edit() as content:
        content["heal"]["interval"] = 2
    site.deploy()
    folder = tmp_path_factory.mktemp("prometheus")
    programs, config = unpacked_program("prometheus", folder), folder / "prometheus.yml"
    site.cli("prometheus", "-o", folder)
    subprocess.run([programs / "promtool", "check", "config", config], check=True)
    config.write_text(config.read_text().replace("15s", "1s"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    options = [f"--config.file={config}", f"--web.listen-address={address}", f"--storage.tsdb.path={folder}/data"]
    with subprocess.Popen([programs / "prometheus", *options], stderr=subprocess.DEVNULL) as process:

        def query(expression):
            try:
                reply = httpx.get(f"http://{address}/api/v1/query", params={"query": expression}, trust_env=False)
                return [each["metric"] for each in reply.raise_for_status().json()["data"]["result"]]
            except httpx.HTTPError:
                return []

        yield query
        process.terminate()


def firing(prometheus, name):
    alerts = prometheus(f'ALERTS{{alertname="{name}", alertstate="firing"}}')
    return sorted((each["host"], each["device"]) for each in alerts)


def test_prometheus_scrapes_replicas_proxies_and_gates(site, prometheus):
    eventually(lambda: len(prometheus("up == 1")) == 14)
    assert len(prometheus("vllm:num_requests_running")) == len(prometheus("ocrfleet_gate_passed == 1")) == 4
    assert len(prometheus('haproxy_backend_current_queue{proxy=~"replicas|pool-.*"}')) == 3
    assert len(prometheus('haproxy_backend_http_responses_total{proxy=~"replicas|pool-.*", code="5xx"}')) == 3
    assert prometheus("ALERTS") == []
    assert send(site.endpoint("atlas", "atlas-1")["url"], None, path="/metrics/replica/0")[0] == 401


@pytest.mark.long
def test_every_query_of_the_dashboard_has_data(site, prometheus, tmp_path):
    site.cli("prometheus", "-o", tmp_path)
    panels = json.loads((tmp_path / "ocrfleet-dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel.get("targets", ())]
    assert len(queries) == 18
    with Load(site, "atlas", clients=2, bodies=[chat_body("PaddleOCR-VL-0.9B", "sleep 0.2")]):
        for query in queries:
            # A NaN is unequal to itself.
            ranged = query.replace("$__rate_interval", "10s")
            eventually(lambda ranged=ranged: prometheus(f"({ranged}) == ({ranged})"), 20)
    assert (
        len(prometheus("ocrfleet_card_temperature_celsius == 39")) == len(prometheus("ocrfleet_card_healthy == 1")) == 4
    )


@pytest.mark.long
def test_a_busy_replica_is_not_restarted(site, prometheus):
    starts = site.starts()
    body = chat_body("PaddleOCR-VL-0.9B", "sleep 14").decode()
    key = '-H "x-ocrfleet-key: $(cut -d= -f2 /etc/ocrfleet/replica.env)"'
    request = f"curl -s -o /dev/null -w '%{{http_code}} ' {key} -d @/tmp/body 127.0.0.1:20000/v1/chat/completions &"
    assert site.sh("atlas-1", f"cat > /tmp/body; {request * 4} wait", stdin=body).split() == ["200"] * 4
    assert site.starts() == starts


def test_a_hung_engine_is_restarted(site, prometheus):
    site.lab.set_fault("atlas-2", 1, "hang")
    eventually(lambda: "hangs" in (replica(site, "atlas-2", 1)["error"] or ""))
    site.lab.set_fault("atlas-2", 1, None)
    eventually(site.all_ready)
    assert [(each["host"], each["device"]) for each in events(site, "restart")] == [("atlas-2", 1)]


@pytest.mark.long
def test_garbage_leaves_the_pool_and_fires_the_alert_and_a_hosts_last_replica_is_not_quarantined(site, prometheus):
    site.lab.set_fault("atlas-1", 0, "garbage")
    eventually(lambda: replica(site, "atlas-1", 0)["state"] != "ready")
    eventually(lambda: firing(prometheus, "OcrfleetGateFailing") == [("atlas-1", "0")])
    with lossless(site, "atlas", clients=4):
        eventually(lambda: replica(site, "atlas-1", 0)["state"] == "quarantined")
    eventually(lambda: firing(prometheus, "OcrfleetReplicaQuarantined") == [("atlas-1", "0")])

    site.lab.set_fault("atlas-1", 1, "garbage")
    eventually(lambda: ("atlas-1", "1") in firing(prometheus, "OcrfleetGateFailing"))
    assert replica(site, "atlas-1", 1)["state"] == "failed"
    assert 1 in {each["device"] for each in site.report("doctor", code=1)["findings"]}
    site.lab.set_fault("atlas-1", 1, None)
    eventually(lambda: replica(site, "atlas-1", 1)["state"] == "ready")

    # The card is still bad: a deploy tries it, reports it, and upgrades the others.
    site.set_env("atlas", LAB_TAG="three")
    assert "Left out: atlas-1 device 0" in site.deploy(code=1).text
    assert [each["state"] for each in site.replicas()] == ["quarantined", "ready", "ready", "ready"]
    site.lab.set_fault("atlas-1", 0, None)
    site.deploy()
    assert site.release("atlas")
    eventually(lambda: prometheus('ALERTS{alertstate="firing"}') == [])
