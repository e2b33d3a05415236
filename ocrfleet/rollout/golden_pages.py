"""A site's folder of golden pages, as hosts are sent them."""

import base64
from pathlib import Path

from ocrfleet.console.sizes import size
from ocrfleet.errors import InputError
from ocrfleet.onhost.layout import Json
from ocrfleet.reading.inputs.finding import find
from ocrfleet.reading.inputs.sources import open_source
from ocrfleet.reading.pages import DocumentError, Rendering
from ocrfleet.site.model import Service
from ocrfleet.text import encoding_of, unix_lines

# Each is read several times in every rollout, and they lie in the canary's memory.
MAX_PAGES, MAX_BYTES = 100, 100_000_000
# For a whole page, on a replica that may be busy.
PAGE_SECONDS = 300
TEXT_ENDINGS = (".txt", ".md")


def expected_texts(document: Path, count: int) -> list[str | None]:
    """From scan.txt or scan.png.txt beside scan.png. Form feeds part the pages, as pdftotext writes them."""
    names = [f"{start}{ending}".lower() for start in (document.name, document.stem) for ending in TEXT_ENDINGS]
    beside = {path.name.lower(): path for path in document.parent.iterdir()}
    if not (file := next((beside[name] for name in names if name in beside), None)):
        return [None] * count
    try:
        data = file.read_bytes()
        texts = unix_lines(data.decode(encoding_of(data))).split("\f")
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{file} is neither UTF-8 nor UTF-16. If it is GBK, save it as UTF-8.") from None
    if len(texts) == count + 1 and not texts[-1].strip():
        texts.pop()
    if len(texts) != count:
        raise InputError(
            f"{file} has the text of {len(texts)} pages, but {document.name} has {count}. "
            "Put a form feed between two pages' texts."
        )
    return list(texts)


def way_of_asking(service: Service, task: str) -> Json:
    if task not in service.prompts:
        raise InputError(f"{service.name}: golden.task is {task}, but its recipe has {', '.join(service.prompts)}.")
    ask = service.ask
    return {
        **({"prompt": ask.prompts[task]} if task in ask.prompts else {}),
        "max_tokens": ask.max_tokens,
        "timeout": max(service.gate.timeout, PAGE_SECONDS),
        "sampling": ask.model_dump(include={"temperature", "top_p"}, exclude_none=True),
    }


def load_golden(service: Service) -> list[Json]:
    assert service.golden
    folder, ask = service.golden.path, way_of_asking(service, service.golden.task)
    pages: list[Json] = []
    try:
        for source in find([str(folder)]):
            with open_source(source, Rendering.of(service.ask)) as document:
                file = Path(str(source.location))
                for index, expected in enumerate(expected_texts(file, len(document))):
                    name = file.name if len(document) == 1 else f"{file.name}, page {index + 1}"
                    image = base64.b64encode(document.page(index).image).decode()
                    pages.append({"name": name, "image": image, "expected": expected, "ask": ask})
                    if len(pages) > MAX_PAGES or sum(len(page["image"]) for page in pages) * 3 / 4 > MAX_BYTES:
                        raise InputError(f"{folder} has over {MAX_PAGES} pages or {size(MAX_BYTES)}. Keep fewer.")
    except (DocumentError, InputError) as error:
        raise InputError(f"{service.name}: golden: {error}") from None
    return pages
