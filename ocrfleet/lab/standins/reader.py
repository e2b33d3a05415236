"""Reading an image with Tesseract."""

import hashlib
import json
import subprocess
import threading
from functools import cache

from . import cards

TESSERACT = [
    *("/usr/bin/env", "OMP_THREAD_LIMIT=1", "/usr/bin/tesseract", "stdin", "stdout"),
    *("--psm", "6", "-l", "eng+chi_sim", "-c", "preserve_interword_spaces=1"),
]
# It takes any other input for a list of files to read.
IMAGE_MAGIC = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"BM", b"GIF8", b"RIFF")
READERS = threading.Semaphore(2)


class RequestError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@cache
def earlier_readings() -> dict[str, str]:
    try:
        with open(f"{cards.FOLDER}/readings.json") as file:
            return dict(json.load(file))
    except FileNotFoundError:
        return {}


def read(image: bytes) -> str:
    readings, name = earlier_readings(), hashlib.sha256(image).hexdigest()
    if name in readings:
        return readings[name]
    if image.startswith(IMAGE_MAGIC):
        with READERS:
            done = subprocess.run(TESSERACT, input=image, capture_output=True, env={})
        if done.returncode == 0:
            return readings.setdefault(name, done.stdout.decode(errors="replace").strip())
        if done.returncode < 0:
            raise RequestError(500, f"Tesseract was killed by signal {-done.returncode}.")
    raise RequestError(400, "cannot identify image file")
