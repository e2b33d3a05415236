"""In a checkout, this makes the top-level roles/ folder `ocrfleet.roles`. In a wheel, the folder itself is here."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from roles import ascend as ascend
    from roles import base as base
    from roles import cleanup as cleanup
    from roles import cuda as cuda
    from roles import gateway as gateway
    from roles import preflight as preflight
    from roles import runtime as runtime
    from roles import service as service
    from roles import weights as weights

__path__ = [str(Path(__file__).parents[1] / "roles")]
