"""A process's peak memory."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def watch_peak(process):
    """A future of its bytes. Not ru_maxrss, which starts at the size of the process that started it."""

    def watch():
        peak = 0
        while True:
            try:
                peak = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0])
            except (OSError, IndexError):
                return peak * 1024
            time.sleep(0.02)

    return ThreadPoolExecutor(1).submit(watch)
