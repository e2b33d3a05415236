"""The pages of a benchmark, and the requests that carry them."""

import base64
import json
from dataclasses import dataclass

from ocrfleet.bench.drawing import drawn_page
from ocrfleet.bench.results import BenchResult
from ocrfleet.errors import FleetError, InputError
from ocrfleet.onhost.audit import now
from ocrfleet.onhost.quality.measuring import FRESH
from ocrfleet.reading.asking.bodies import chat_body, layout_body
from ocrfleet.reading.inputs.finding import find
from ocrfleet.reading.inputs.sources import Source, open_source
from ocrfleet.reading.pages import Page, Rendering
from ocrfleet.site.asking import CHAT_ROUTE, PIPELINE_ROUTE
from ocrfleet.site.model import Service

MOST_CLIENTS = 1024
# Each host gets them over SSH, and keeps them in memory.
MOST_BYTES = 64 << 20


@dataclass(frozen=True)
class Sweep:
    levels: list[int]
    seconds: float

    @property
    def arguments(self) -> dict[str, object]:
        return {"levels": self.levels, "seconds": self.seconds}


def levels_of(text: str) -> list[int]:
    words = [word.strip() for word in text.split(",")]
    if not all(word.isdecimal() and len(word) < 9 and 1 <= int(word) <= MOST_CLIENTS for word in words):
        raise InputError(f"--concurrency {text!r}: give whole numbers from 1 to {MOST_CLIENTS}, as in 1,4,16.")
    return sorted(set(map(int, words)))


def body_of(service: Service, page: Page) -> str:
    """With a new uuid, which stands in for the image's hash, and a new salt, no cache of vLLM's has seen the page."""
    image = base64.b64encode(page.image).decode()
    if service.engine == "pipeline":
        return json.dumps({**layout_body(image), "visualize": False})
    body = chat_body(service.model, service.ask, service.prompts["ocr"], page.mime, image, uuid=FRESH)
    # The limit comes first, where `measuring.reader` looks for it.
    limit = {"max_tokens": service.ask.max_tokens} if service.ask.max_tokens else {}
    return json.dumps({**limit, "cache_salt": FRESH, **body})


def path_of(service: Service) -> str:
    return PIPELINE_ROUTE if service.engine == "pipeline" else f"/v1{CHAT_ROUTE}"


@dataclass(frozen=True)
class Pages:
    # Each document and page. With none, the drawn page.
    chosen: list[tuple[Source, int]]

    def begin(self, sweep: Sweep) -> BenchResult:
        names = [f"{source.name}, page {index + 1}" for source, index in self.chosen] or ["the built-in page"]
        return BenchResult(began=now(), concurrency=sweep.levels, seconds=sweep.seconds, pages=names)

    def bodies(self, service: Service) -> list[str]:
        rendering, pages = Rendering.of(service.ask), []
        try:
            for source, index in self.chosen:
                with open_source(source, rendering) as document:
                    pages.append(document.page(index))
                if sum(len(page.image) for page in pages) > MOST_BYTES:
                    raise FleetError(f"The pages take more than {MOST_BYTES >> 20} MiB. Pass a smaller --pages.")
        except FleetError as error:
            raise InputError(str(error)) from None
        return [body_of(service, page) for page in pages or [drawn_page(rendering)]]


def spread(total: int, most: int) -> list[int]:
    count = min(total, most)
    return [index * total // count for index in range(count)]


def choose_pages(paths: list[str], most: int) -> Pages:
    if not paths:
        return Pages([])
    sources, everything = find(paths), []
    try:
        for source in (sources[index] for index in spread(len(sources), most)):
            with open_source(source, Rendering(72, None)) as document:
                everything += [(source, index) for index in range(len(document))]
    except FleetError as error:
        raise InputError(str(error)) from None
    if not everything:
        raise InputError(f"There is no page in {', '.join(paths)}.")
    return Pages([everything[index] for index in spread(len(everything), most)])
