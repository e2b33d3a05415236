"""Writes templates/dashboard.json: `.venv/bin/python scripts/dashboard.py`. Grafana's SDK needs Python 3.11."""

from pathlib import Path

from grafana_foundation_sdk.builders import dashboard, prometheus, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import DataSourceRef

FILE = Path(__file__).resolve().parents[1] / "templates/dashboard.json"
SOURCE = DataSourceRef(type_val="prometheus", uid="${prometheus}")
FRONTS = 'job="ocrfleet", kind="front", proxy="replicas"'
CARD = "{{host}} device {{device}}"


def rate(metric: str, labels: str = 'job="ocrfleet"') -> str:
    return f"rate({metric}{{{labels}}}[$__rate_interval])"


def latency(share: float) -> str:
    return f"histogram_quantile({share}, sum by (service, le) ({rate('vllm:e2e_request_latency_seconds_bucket')}))"


RESPONSES = "haproxy_backend_http_responses_total"
FAILED = rate(RESPONSES, FRONTS + ', code="5xx"')
CUT_OFF = rate("vllm:request_success_total", 'job="ocrfleet", finished_reason="length"')
# By row: each panel's title, its unit, and its queries by their legends.
ROWS = {
    "Traffic": [
        ("Pages a second", "short", {"pages": f"sum({rate('ocrfleet_key_pages_total')})"}),
        ("Latency in the engines", "s", {"{{service}} median": latency(0.5), "{{service}} 95%": latency(0.95)}),
        (
            "Requests that wait",
            "short",
            {
                "at the {{kind}}s": 'sum by (kind) (haproxy_backend_current_queue{job="ocrfleet"})',
                "in {{service}}": 'sum by (service) (vllm:num_requests_waiting{job="ocrfleet"})',
            },
        ),
        (
            "Errors and replies cut off",
            "reqps",
            {
                "{{service}} failed": f"sum by (service) ({FAILED})",
                "{{service}} cut off": f"sum by (service) ({CUT_OFF})",
            },
        ),
    ],
    "Use by key": [
        ("Pages a second by key", "short", {"{{key}}": f"sum by (key) ({rate('ocrfleet_key_pages_total')})"}),
        ("Errors by key", "reqps", {"{{key}}": f"sum by (key) ({rate('ocrfleet_key_errors_total')})"}),
    ],
    "Cards": [
        ("Memory in use", "percentunit", {CARD: "ocrfleet_card_memory_used_bytes / ocrfleet_card_memory_total_bytes"}),
        ("Temperature", "celsius", {CARD: "ocrfleet_card_temperature_celsius"}),
        ("Health", "bool", {CARD: "ocrfleet_card_healthy"}),
    ],
    "Releases and healing": [
        (
            "Replicas by release",
            "short",
            {"{{service}} {{release}} trial={{trial}}": "sum by (service, release, trial) (ocrfleet_replica_release)"},
        ),
        (
            "Replicas by state",
            "short",
            {
                f"{{{{service}}}} {state}": f"sum by (service) (ocrfleet_replica_{state})"
                for state in ("ready", "drained", "quarantined")
            },
        ),
        (
            "Healing",
            "short",
            {
                "{{service}} restarts in a row": "max by (service) (ocrfleet_replica_strikes)",
                "{{service}} failing the gate": "sum by (service) (1 - ocrfleet_gate_passed)",
            },
        ),
    ],
}


def text() -> str:
    board = dashboard.Dashboard("ocrfleet").uid("ocrfleet").refresh("30s").time("now-6h", "now")
    board.with_variable(dashboard.DatasourceVariable("prometheus").type("prometheus"))
    number = 0
    for row, panels in ROWS.items():
        board.with_row(dashboard.Row(row).id(number := number + 1))
        for title, unit, queries in panels:
            panel = timeseries.Panel().id(number := number + 1).title(title).unit(unit).min(0).datasource(SOURCE)
            for letter, (legend, query) in zip("ABC", queries.items(), strict=False):
                panel.with_target(prometheus.Dataquery().ref_id(letter).expr(query).legend_format(legend))
            board.with_panel(panel.span(24 // len(panels)))
    return JSONEncoder(sort_keys=True, indent=1).encode(board.build()) + "\n"


if __name__ == "__main__":
    FILE.write_text(text())
