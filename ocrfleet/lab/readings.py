"""Tesseract's readings of the gate's pages, made once, so that a hundred stand-ins can start on two cores."""

import hashlib
import json
import subprocess

from ocrfleet.lab.image import Image
from ocrfleet.lab.standins.reader import TESSERACT
from ocrfleet.plan.staging import pages
from ocrfleet.site.recipe import Gate


def gate_readings(image: Image) -> str:
    """A JSON map from each page's sha256 to its text."""
    file = image.root.with_name("readings.json")
    readings = json.loads(file.read_text()) if file.exists() else {}
    for text in (*pages.TEXTS, *pages.CHINESE):
        page = pages.draw(text, Gate().size)
        if (name := hashlib.sha256(page).hexdigest()) not in readings:
            done = subprocess.run(["chroot", image.root, *TESSERACT], input=page, capture_output=True, check=True)
            readings[name] = done.stdout.decode().strip()
    file.with_suffix(".new").write_text(json.dumps(readings))
    return file.with_suffix(".new").replace(file).read_text()
