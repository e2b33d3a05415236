"""How large a pipeline is made, and what is said to limit it."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from ocrfleet.filtering.overlap import OnOneThread
from ocrfleet.plan.staging.sizing import layout_processes
from ocrfleet.state.stages import limiting_stage
from tests.unit.fake_fleet import FakeFleet, cuda, host, service

GIB = 1 << 30


@pytest.mark.parametrize(
    ("cores", "memory", "cards", "has_engines", "count"),
    [
        (2, 24, 8, True, 1),
        (192, 1024, 8, True, 16),
        (64, 1024, 8, True, 8),
        (64, 1024, 8, False, 16),
        (192, 16, 8, False, 2),
        (192, 1024, 1, False, 2),
    ],
)
def test_the_scarcest_of_cores_memory_and_cards_decides(cores, memory, cards, has_engines, count):
    assert layout_processes(cores, memory * GIB, cards, has_engines) == count


@pytest.fixture
def fleet(tmp_path):
    fleet = FakeFleet(tmp_path, {"a": cuda(3), "p": host(memory_bytes=256 * GIB)})
    fleet.write(
        {"vlm": service(["a"], "cuda"), "ocr": service(["p"], "1.6-pipeline", vlm="vlm", waive=["os-packages"])}
    )
    fleet.deploy()
    return fleet


def test_a_pipeline_gets_two_processes_for_each_card_behind_it_and_keeps_them_in_a_limited_run(fleet):
    assert sorted(fleet.replicas("p")) == list(range(6))
    assert "OMP_NUM_THREADS=4" in fleet.texts[f"{fleet.replicas('p')[0].instance}/launch"]
    assert not any(rollout.moves for rollout in fleet.plan(limit=["p"]).rollouts)


def test_the_thresholds_are_those_of_the_recipes_version(fleet):
    config = yaml.safe_load(fleet.texts[f"{fleet.replicas('p')[0].instance}/pipeline.yml"])
    layout = config["SubModules"]["LayoutDetection"]
    assert (config["pipeline_name"], layout["model_name"], layout["threshold"]) == (
        "PaddleOCR-VL-1.6",
        "PP-DocLayoutV3",
        0.3,
    )


def test_the_stage_that_pages_wait_for_is_named(fleet):
    pipeline = fleet.site.services["ocr"]
    assert limiting_stage(pipeline, {"pages": 3, "waiting": 30, "layout": 3, "seconds": 36}) is None
    assert limiting_stage(pipeline, {"pages": 50, "waiting": 200, "layout": 50, "seconds": 300}).startswith(
        "Layout limits ocr"
    )
    assert "Give vlm more cards" in limiting_stage(pipeline, {"pages": 50, "waiting": 1, "layout": 5, "seconds": 300})


def test_the_layout_model_stays_on_one_thread_whoever_calls_it():
    model = OnOneThread(lambda page: iter([(page, threading.get_ident())]))
    with ThreadPoolExecutor(8) as threads:
        pages, idents = zip(*(each for (each,) in threads.map(model, range(40))), strict=True)
    assert (pages, len(set(idents))) == (tuple(range(40)), 1)
