"""Whether a deploy would undo what another operator has deployed since this checkout was made.

Hosts record which checkout deployed each release, and when. A deploy is *stale*, and needs `--waive stale`, if all of
these hold:

- another checkout has completed a release since this one was made;
- this file differs in a setting which that release changed;
- it has the value from before that release, or has not been touched since.

So a file that has the other's change, and one of your own on top, is not stale. Nor is a fresh clone, as in CI, or your
own return to an earlier setting. A checkout's age is that of the oldest of its site file, lock and key file, by the
controller's clock. Only releases are compared, and not hosts, ports or gateways.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise

from ocrfleet.plan.model import Checkout
from ocrfleet.release.model import Release, release_among
from ocrfleet.site.argv import flags_by_name
from ocrfleet.site.findings import Problem
from ocrfleet.state.ledger import Ledger


def settings(release: Release) -> dict[str, object]:
    """One entry for each thing that an operator changes by itself."""
    flat: dict[str, object] = release.model_dump(exclude={"flags", "env", "packages", "patches", "runtime"})
    for kind in ("env", "packages", "patches"):
        flat |= {f"{kind}.{name}": value for name, value in getattr(release, kind).items()}
    return flat | flags_by_name(release.flags)


def check_stale(wanted: Release, kept: Mapping[str, Release], ledger: Ledger, checkout: Checkout) -> Iterator[Problem]:
    """`kept` are one host's releases, which are all of one platform.

    The other's change is undone if this file has the value from before it, or differs and was not touched since.
    """
    line = [found for entry in ledger.history if (found := release_among(entry, kept))]
    if not line or wanted.id in ledger.history[-1]:
        return
    mine, now = settings(wanted), settings(line[-1])
    for earlier, later in reversed(list(pairwise(line))):
        author = ledger.authors.get(later.id)
        if not author or author.checkout == checkout.name or author.at < checkout.made:
            continue
        before, after, untouched = settings(earlier), settings(later), checkout.edited <= author.at
        changed = [name for name in {**before, **after} if before.get(name) != after.get(name) == now.get(name)]
        undone = [n for n in changed if mine.get(n) != now.get(n) and (untouched or mine.get(n) == before.get(n))]
        if undone:
            problem = (
                f"this site file is stale: it would undo the newer release {later.id} ({', '.join(undone[:5])}), "
                f"which was deployed from {author.checkout} at {author.at}"
            )
            yield Problem("stale", "run", problem, "Bring the site file up to date")
            return
