"""The records of hosts whose host.json has format 2, which every later version must open. Never make them anew."""

import json
from pathlib import Path

from ocrfleet.onhost import records
from ocrfleet.plan.traffic.proxies import Route
from ocrfleet.release.model import Release
from ocrfleet.state.ledger import Ledger
from ocrfleet.state.snapshot import Installation

SAMPLES = json.loads((Path(__file__).parents[1] / "stored/v2/records.json").read_bytes())
STATE = "/var/lib/ocrfleet"


def record(host, path):
    return records.parse(Path(path), SAMPLES[host][path])


def test_a_host_keeps_its_site_its_machine_and_its_keys():
    hosts = {name: Installation(**record(name, f"{STATE}/host.json")) for name in SAMPLES}
    assert {each.owner.site for each in hosts.values()} == {"prod"}
    assert all(each.keys.accepts("a-key") for each in hosts.values())
    ledger = Ledger(**record("cuda-1", f"{STATE}/services/cuda/service.json")["ledger"])
    assert ledger.machines == {name: each.owner.machine for name, each in hosts.items()}
    assert (ledger.gateways, [[name] for name in ledger.authors]) == (["gw-1"], ledger.history)


def test_releases_keep_their_names_and_proxies_their_routes():
    paths = [path for path in SAMPLES["cuda-1"] if path.endswith("/release.json")]
    assert len(paths) == 2 and all(Release(**record("cuda-1", path)).id == Path(path).parent.name for path in paths)
    assert record("cuda-1", f"{STATE}/proxies/cuda.json")["names"] == ["PaddleOCR-VL-0.9B", "renamed"]
    route = Route(**record("gw-1", f"{STATE}/proxies/gateway.json")["routes"]["cuda"])
    assert (route.model, list(route.members)) == ("renamed", ["cuda-1"])


def test_an_update_keeps_the_format_that_the_first_release_refuses(tmp_path):
    (file := tmp_path / "host.json").write_text(SAMPLES["gw-1"][f"{STATE}/host.json"])
    records.update(file, epoch=9)
    assert (json.loads(file.read_text())["format"], records.read(file)["epoch"]) == (2, 9)
