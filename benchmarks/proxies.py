"""The throughput through fronts and through a gateway, against that of the same engines with no proxy.

As root, in a checkout: .venv/bin/python -m benchmarks.proxies [SECONDS_A_PAGE]
"""

import random
import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.lab.harness import chat_body, eventually, running_lab, send

HOSTS, REPLICAS_A_HOST, SEATS_A_REPLICA = 2, 2, 4
SEATS = HOSTS * REPLICAS_A_HOST * SEATS_A_REPLICA
# Twice the seats, so that a request always waits: in the engine when direct, and else in the proxy.
CLIENTS = 2 * SEATS
IMAGE_BYTES = 300_000
# How often each seat is filled while it is timed.
TURNS = 5
FRONT_PORT, DIRECT_PORT = 8118, 8200


def throughput(urls: list[str], key: str, body: bytes, seconds: float) -> float:
    """Requests a second while all seats are taken. The first and last turns are not timed."""
    ends: list[float] = []
    done = threading.Event()

    def client(number: int) -> None:
        # Pages do not arrive in step.
        time.sleep(seconds * number / SEATS)
        try:
            while len(ends) < (TURNS + 2) * SEATS and not done.is_set():
                code, reply = send(urls[number % len(urls)], key, body)
                assert (code, "slept" in reply) == (200, True), reply
                ends.append(time.monotonic())
        finally:
            done.set()

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))
    spans = [ends[index + TURNS * SEATS] - ends[index] for index in range(SEATS, 2 * SEATS)]
    return TURNS * SEATS / statistics.mean(spans)


def main() -> None:
    seconds = float(sys.argv[1]) if sys.argv[1:] else 1
    with running_lab(cuda=HOSTS, gw=1, devices=2 * REPLICAS_A_HOST) as site:
        devices = list(range(2 * REPLICAS_A_HOST))
        with site.edit() as content:
            alike = content["services"]["cuda"] | {"serve": {"max-num-seqs": SEATS_A_REPLICA}}
            content["heal"] = {"interval": 0}
            content["services"] = {
                "proxied": alike | {"devices": devices[:REPLICAS_A_HOST], "port": FRONT_PORT},
                "direct": alike | {"devices": devices[REPLICAS_A_HOST:], "port": DIRECT_PORT, "expose": "direct"},
            }
        site.deploy()
        hosts = [site.lab.hosts[name] for name in site.lab.names("cuda")]
        gateway = f"http://{site.lab.hosts['gw-1']}:{FRONT_PORT}"
        eventually(lambda: send(gateway, site.key, path="/health")[0] == 200)
        ways = {
            "direct": [f"http://{host}:{DIRECT_PORT + index}" for index in range(REPLICAS_A_HOST) for host in hosts],
            "front": [f"http://{host}:{FRONT_PORT}" for host in hosts],
            "gateway": [gateway],
        }
        image = random.Random(0).randbytes(IMAGE_BYTES)
        body = chat_body(site.endpoint("proxied")["model"], f"sleep {seconds}", image)
        rates: dict[str, list[float]] = {way: [] for way in ways}
        # There and back, so that a drift in the machine's load falls on all alike.
        for way in [*ways, *reversed(ways)]:
            rates[way].append(throughput(ways[way], site.key, body, seconds))
            print(f"{way}: {rates[way][-1]:.2f} requests a second", flush=True)
    direct = statistics.mean(rates.pop("direct"))
    print(f"direct: {direct * seconds / SEATS:.1%} of what the seats allow")
    for way, found in rates.items():
        print(f"{way}: {statistics.mean(found) / direct:.1%} of direct")


if __name__ == "__main__":
    main()
