"""How many pages one process can keep in flight."""

import contextlib
import math
import resource

# Half of the connections that a gateway takes.
MOST_PAGES = 4096
# Open files for the drawing processes, downloads, the store and the caller.
SPARE_FILES = 124
_FILES = resource.RLIMIT_NOFILE


def allow_sockets(pages: int, processes: int = 0) -> int:
    """Each page in flight holds a socket. It raises the limit on open files, and returns how many pages fit."""
    spare = SPARE_FILES + 3 * processes
    soft, hard = (math.inf if each == resource.RLIM_INFINITY else each for each in resource.getrlimit(_FILES))
    # A document's last page holds two drafts in its socket's place.
    if soft < (wanted := int(min(2 * pages + spare, hard))):
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(_FILES, (wanted, resource.getrlimit(_FILES)[1]))
            soft = wanted
    return int(max(1, min(pages, soft - spare)))
