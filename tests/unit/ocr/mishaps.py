"""Drawing that goes wrong in C code, for the drawing processes to import."""

import ctypes
import os
import re
from pathlib import Path

from ocrfleet.reading.drawing.files import draw as sound


def draw(file, number):
    name = Path(file.path).stem
    if name == "crashes" or (name == "third" and number == 3):
        ctypes.string_at(0)
    if name == "hangs":
        re.match("(a+)+$", "a" * 99 + "b")
    if name == "once" and not os.path.exists("killed"):
        Path("killed").touch()
        os.kill(os.getpid(), 9)
    return sound(file, number)
