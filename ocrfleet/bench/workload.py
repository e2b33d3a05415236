"""The pages of a benchmark, and the requests that carry them."""

import base64
import io
import json
import random
from dataclasses import dataclass

from ocrfleet.bench.results import Result
from ocrfleet.core.errors import FleetError, InputError
from ocrfleet.core.site import Service
from ocrfleet.onhost.audit import now
from ocrfleet.onhost.measuring import FRESH
from ocrfleet.reading.documents import Page, Rendering, Source, find, open_document
from ocrfleet.reading.endpoint import PIPELINE_ROUTE

MOST_CLIENTS = 1024
# Each host gets them over SSH, and keeps them in memory.
MOST_BYTES = 64 << 20
CHAT_ROUTE = "/chat/completions"
A4_INCHES = (8.27, 11.69)
SUBJECTS = (
    "The northern depot",
    "Our harbour office",
    "The second warehouse",
    "A regional supplier",
    "The night shift",
)
VERBS = ("received", "inspected", "returned", "shipped", "ordered", "repaired", "counted")
GOODS = ("steel frames", "paper rolls", "water pumps", "glass panels", "copper cables", "oak pallets", "door locks")
MONTHS = ("January", "March", "April", "June", "August", "October", "December")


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


def drawn_page(rendering: Rendering) -> Page:
    """A4 full of sentences, the same each time, in Pillow's own font so that none need be installed."""
    from PIL import Image, ImageDraw, ImageFont

    scale = min(rendering.dpi, (rendering.longest_side or float("inf")) / A4_INCHES[1])
    size = round(A4_INCHES[0] * scale), round(A4_INCHES[1] * scale)
    image, pick = Image.new("RGB", size, "white"), random.Random(0)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(max(1, scale / 5.5))
    pen.text((scale, 0.7 * scale), "Yearly report on stock", "black", ImageFont.load_default(max(1, scale / 3)))
    for line in range(30):
        what = f"{pick.choice(VERBS)} {pick.randrange(12, 990)} {pick.choice(GOODS)}"
        text = f"{pick.choice(SUBJECTS)} {what} on {pick.randrange(1, 29)} {pick.choice(MONTHS)} {2010 + line // 2}."
        pen.text((scale, scale * (1.4 + 0.27 * line + 0.3 * (line // 6))), text, "black", font)
    png = io.BytesIO()
    image.save(png, "PNG")
    return Page(png.getvalue(), "image/png", size)


def body_of(service: Service, page: Page) -> str:
    """With a new uuid, which stands in for the image's hash, and a new salt, no cache of vLLM's has seen the page."""
    image = base64.b64encode(page.image).decode()
    if service.engine == "pipeline":
        return json.dumps({"file": image, "fileType": 1, "visualize": False})
    prompt, ask = service.prompts["ocr"], service.ask
    picture = {"type": "image_url", "uuid": FRESH, "image_url": {"url": f"data:{page.mime};base64,{image}"}}
    message = {"role": "user", "content": [picture, *([{"type": "text", "text": prompt}] if prompt else [])]}
    # The limit comes first, where `measuring.reader` looks for it.
    limit = {"max_tokens": ask.max_tokens} if ask.max_tokens else {}
    sampling = ask.model_dump(include={"temperature", "top_p"}, exclude_none=True)
    return json.dumps({**limit, "model": service.model, "cache_salt": FRESH, **sampling, "messages": [message]})


def path_of(service: Service) -> str:
    return PIPELINE_ROUTE if service.engine == "pipeline" else f"/v1{CHAT_ROUTE}"


@dataclass(frozen=True)
class Pages:
    # Each document and page. With none, the drawn page.
    chosen: list[tuple[Source, int]]

    def begin(self, sweep: Sweep) -> Result:
        names = [f"{source.name}, page {index + 1}" for source, index in self.chosen] or ["the built-in page"]
        return Result(began=now(), concurrency=sweep.levels, seconds=sweep.seconds, pages=names)

    def bodies(self, service: Service) -> list[str]:
        rendering, pages = Rendering(service.ask.dpi, service.ask.longest_side), []
        try:
            for source, index in self.chosen:
                with open_document(source, rendering) as document:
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
            with open_document(source, Rendering(72, None)) as document:
                everything += [(source, index) for index in range(len(document))]
    except FleetError as error:
        raise InputError(str(error)) from None
    if not everything:
        raise InputError(f"There is no page in {', '.join(paths)}.")
    return Pages([everything[index] for index in spread(len(everything), most)])
