"""Whether the text that an output folder has under a document's name is that document's."""

from dataclasses import replace

from ocrfleet.ocr.output import Output
from ocrfleet.ocr.store import Known
from ocrfleet.reading.inputs.sources import SAMPLE, Source
from ocrfleet.reading.pages import DocumentError


def recognise(source: Source, fingerprint: str, known: Known | None, output: Output) -> Known | None:
    """What still holds of `known`, or None to read it anew. Another document's text raises DocumentError."""
    if not known:
        # The store was deleted, and the JSON alone remembers.
        head = output.head()
        if "sha256" in head and head.get("source") != source.origin and head["sha256"] != source.sha256():
            raise _taken(source, output, head.get("source"))
        return None
    is_in_place = known.path == source.place
    if (is_in_place and known.fingerprint == fingerprint) or _has_its_content(known, source, fingerprint):
        return replace(known, path=source.place, fingerprint=fingerprint)
    may_be_copy = not known.sha256 and _sample(known.fingerprint) == _sample(fingerprint)
    if is_in_place or may_be_copy or not output.present:
        return None
    raise _taken(source, output, known.path)


def _has_its_content(known: Known, source: Source, fingerprint: str) -> bool:
    if known.sha256:
        return known.sha256 == source.sha256()
    # Format 1 has the fingerprint alone. A move keeps all of it, and its samples are the whole of a small file.
    size, *samples = _sample(fingerprint)
    is_covered = bool(samples) and int(size) <= 2 * SAMPLE
    return known.fingerprint == fingerprint or (is_covered and _sample(known.fingerprint) == _sample(fingerprint))


def _sample(fingerprint: str) -> list[str]:
    """A local file's size and the hash of its samples, without its time."""
    parts = fingerprint.split("-")
    return parts[:1] + parts[1:][-1:]


def _taken(source: Source, output: Output, owner: object) -> DocumentError:
    whose = repr(owner) if owner else "a download"
    return DocumentError(
        f"{source.origin}: {output.markdown} is the text of {whose}, another document. "
        "Name another output folder, or move that text and its JSON away."
    )
