r"""Naming the cause of a failure from a log, and making a log safe to hand over.

One failure prints many errors: a worker raises, the engine repeats it, and the API server says that the engine is gone.
`diagnose` follows each unit, container and process apart, so their lines may be mixed.

- The latest start that failed comes first.
- Chained exceptions, and the lines of a long message, are one failure. The first exception is its root, unless it is a
  failed lookup that the next one explains.
- A crash comes before an error that the server outlived, such as a refused request.
- INFO, DEBUG and WARNING lines, access logs, source quoted in tracebacks, and logged requests are ignored. So are
  errors that a sound run prints too, such as `Failed to import Triton kernels` and `Exception ignored in`.

Then the rule's rank decides, and then the earlier line.

The ranks, from the highest:

- `specific`: Names one cause, such as `libatb.so` missing. It is always shown.
- `generic`: Names a kind, such as any library missing. It is shown unless its failure has a better finding.
- The rule `unknown`: An error that no rule matches. An exception ranks with `generic` ones. It is shown if nothing
  comes before it, as are the next two.
- `symptom`: A segfault, a SIGKILL, a timeout.
- `echo`: Follows any failure, such as `EngineDeadError`.
- `harmless`: Only reads like an error. It is never shown.

Each file in `ocrfleet/diagnosis/rules/` holds one family, such as `cann.yml`, `cuda.yml` or `containers.yml`. Add an
entry:

    module-missing:
      rank: generic
      match: ['no module named']      # regular expressions, tried on the message in lower case
      quote: "named '?([\\w.]+)"      # optional; its group fills {quote|text to use without it}
      cause: The Python module {quote|in this line} is not installed in this environment.
      remedy: Install its package.
      examples: ["ModuleNotFoundError: No module named 'cv2'"]

A rule may also have:

- `within`: A regular expression that the exception's last four frames must match. Each is `PATH in FUNCTION`, then its
  source on a new line. Frames at the end that only pass a call on, such as those of `json` and torch's dispatch, do not
  count.
- `in_remarks: true`: Also tries the rule on INFO and WARNING lines.

`FAMILIES` in `rulebook.py` lists the files. Of two rules of one rank that match a line, the earlier wins. A cause must
be true of every line that its rule matches, so say "probably" or narrow the pattern.

Outside tracebacks, only lines with a word from `signals.yml` are looked at, so add one if needed. `pytest
tests/unit/diagnosis/test_diagnosis.py` checks each example in seven log forms.
"""

from .ranking import Diagnosis, diagnose
from .redaction import redact

__all__ = ["Diagnosis", "diagnose", "redact"]
