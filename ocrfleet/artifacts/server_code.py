"""The part of the running ocrfleet that a documents service is made of. A change to no other file makes a release."""

from pathlib import Path

from ocrfleet.artifacts.fetch.cache import Cache
from ocrfleet.release.contents import Blob

PACKAGE = Path(__file__).parents[1]
PARTS = (
    *("documents/**/*.py", "reading/asking/*.py", "reading/drawing/*.py"),
    *(f"reading/{name}.py" for name in ("__init__", "pages", "page_reader", "records")),
    *(f"filtering/{name}.py" for name in ("__init__", "checks", "media", "pipeline_requests")),
    *("__init__.py", "errors.py", "console/__init__.py", "console/printable.py", "site/__init__.py", "site/asking.py"),
)


def server_files() -> dict[str, Path]:
    paths = sorted(path for pattern in PARTS for path in PACKAGE.glob(pattern))
    return {f"ocrfleet/{path.relative_to(PACKAGE).as_posix()}": path for path in paths}


def server_code(cache: Cache) -> dict[Path, Blob]:
    return {path: cache.hash(path, name) for name, path in server_files().items()}
