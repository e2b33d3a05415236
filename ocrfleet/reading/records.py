"""A page as JSON and as Markdown, for `ocr` and the documents service alike."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from typing import Any
from urllib.parse import quote

from ocrfleet.reading.asking.attempts import LINK
from ocrfleet.reading.page_reader import Read

Json = dict[str, Any]

FORMAT = 1
NOT_READ = "not_read"
# These faults have a field of their own as well.
FLAGS = ("looping", "cut_off")


def page_record(number: int, read: Read, save: Callable[[str, bytes], str]) -> Json:
    """`save` takes each image, under a name of our own, and gives the link to it."""

    def saved(kind: str, images: Iterable[bytes]) -> list[str]:
        return [
            save(f"page-{number:04}-{kind}-{count}.{'png' if image[1:4] == b'PNG' else 'jpg'}", image)
            for count, image in enumerate(images, 1)
        ]

    reading = read.reading
    record = {"page": number, "size": read.size, "text": reading.text}
    record |= {flag: flag in reading.faults for flag in FLAGS}
    record |= {"faults": reading.faults, "tokens": reading.tokens, "seconds": round(reading.seconds, 3)}
    extras = {"raw": reading.raw, "lacks": read.lacks, "cause": reading.error}
    record |= {name: value for name, value in extras.items() if value}
    if not (reading.blocks or reading.figures or reading.drawings):
        return record
    figures = dict(zip(reading.figures, saved("figure", reading.figures.values()), strict=True))
    drawings = saved("layout", reading.drawings.values())
    blocks = [asdict(block) for block in reading.blocks]
    text = _relinked(reading.text, figures)
    return {**record, "text": text, "blocks": blocks, "figures": list(figures.values()), "annotated": drawings}


def unread_record(number: int, error: str | None) -> Json:
    return {"page": number, "text": "", "faults": [NOT_READ], "error": error}


def faults_of(record: Json) -> list[str]:
    if "error" in record:
        return [NOT_READ]
    # A page that format 1 stored has only the flags.
    return list(record.get("faults") or [flag for flag in FLAGS if record.get(flag)])


def mark_of(record: Json) -> str:
    """The line that stands before a page which may lack text."""
    faults = ", ".join(faults_of(record)).replace("_", " ")
    return f"<!-- page {record['page']}: {faults} -->\n" if faults else ""


def markdown_of(record: Json) -> bytes:
    return str(("" if record["page"] == 1 else "\n") + mark_of(record) + record["text"] + "\n").encode()


def dumped(value: Json) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")


def _relinked(text: str, links: Mapping[str, str]) -> str:
    return LINK.sub(lambda link: link[1] + quote(links[link[2]]) if link[2] in links else link[0], text)
