"""What every real engine must do behind the request filter."""

import base64
import json

from tests.lab.harness import picture, send
from tests.unit.filtering.samples import harmful, of_clients


def assert_filtered(site, service, prompt, placeholder):
    """Gives the status and the reply that each known client gets."""
    endpoint, starts = site.endpoint(service), site.starts()

    def post(body, path="/v1/chat/completions"):
        return send(endpoint["url"], site.key, json.dumps(body).encode(), path)

    for path, body, field in harmful(endpoint["model"], placeholder):
        code, reply = post(body, path)
        assert (code, json.loads(reply)["error"]["param"]) == (400, field), reply
    image = "data:image/png;base64," + base64.b64encode(picture("Order 5163 shipped")).decode()
    replies = {client: post(body) for client, body in of_clients(endpoint["model"], image, prompt).items()}
    assert site.starts() == starts
    return replies


def assert_closed(site, host, service):
    """All that the engine's user listens on is loopback, and its API wants a key even there. Gives the addresses."""
    port, user = site.installations()[host].services[service].replicas[0].port, site.sh(host, "id -u ocrfleet")
    sockets = [line.split() for line in site.sh(host, "ss -Hltne").splitlines()]
    addresses = [words[3] for words in sockets if f"uid:{user}" in words]
    assert f"127.0.0.1:{port}" in addresses, sockets
    assert [each for each in addresses if not each.startswith("127.0.0.1:")] == [], addresses
    ask = f"curl -s -o /dev/null -w '%{{http_code}} ' 127.0.0.1:{port}"
    assert site.sh(host, f"{ask}/health; {ask}/v1/models; {ask}/invocations -d {{}}").split() == ["200", "401", "401"]
    return addresses
