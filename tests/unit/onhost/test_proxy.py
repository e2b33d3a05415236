"""What a host adds to a proxy's configuration."""

import pytest

from ocrfleet.onhost import base, haproxy, layout, proxy
from ocrfleet.plan.proxies import front_config


@pytest.fixture
def front(tmp_path, monkeypatch):
    monkeypatch.setattr(proxy, "ETC", tmp_path)
    monkeypatch.setattr(proxy, "KEYS", tmp_path / "keys")
    monkeypatch.setattr(proxy, "TLS", tmp_path / "tls.pem")
    monkeypatch.setattr(haproxy, "RUN", tmp_path)
    monkeypatch.setattr(base, "REPLICA_KEY", tmp_path / "replica.env")
    settings = {"engine": "vllm", "api_key": True, "tls": False, "max_body_mb": 1, "concurrency": 4}
    (tmp_path / "ocr.cfg").write_text(front_config(9000, 1, name="ocr", listening=(80,), names=("a",), **settings))
    return tmp_path / "ocr/haproxy.cfg"


def test_the_replica_key_is_for_root_alone_and_a_new_one_is_a_change(front):
    seen = set()
    for key in ("none", "first", "second"):
        proxy.render("ocr")
        assert front.read_text().count(f"set-header {layout.REPLICA_KEY_HEADER} {key}\n") == 2
        assert front.stat().st_mode & 0o777 == 0o600
        seen.add(proxy.fingerprint("ocr"))
        base.REPLICA_KEY.write_text(f"{layout.REPLICA_KEY_VARIABLE}={'first' if key == 'none' else 'second'}\n")
    assert len(seen) == 3
