"""When a pipeline goes back, and where it finds its VLM afterwards. A rollback changes no front or gateway."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from ocrfleet.plan.rollback.steps import Standing, WayBack
from ocrfleet.release.model import Release, Upstream


def present_upstream(pipeline: Standing) -> Upstream | None:
    """That of the replicas which moved last, since one that was left out may name a place that is long gone."""
    ranks = {(each.instance != each.good, each.ready) for each in pipeline.replicas if each.vlm}
    latest = [
        each.vlm for each in pipeline.replicas if each.vlm and (each.instance != each.good, each.ready) == max(ranks)
    ]
    return Counter(latest).most_common(1)[0][0] if latest else None


@dataclass(frozen=True)
class Vlms:
    # By the model's name before the rollback: the releases before and after it, where they are called differently.
    changes: dict[str, tuple[Release, Release]]

    @classmethod
    def of(cls, standings: Mapping[str, Standing], steps: Mapping[str, WayBack]) -> "Vlms":
        changes = {}
        for service, now in standings.items():
            # One that has gone back already counts too, for a pipeline that was left behind.
            wanted, ledger = steps.get(service) or WayBack([*now.ledger.history[-1:], []][0], now.ledger)
            known = {name: each for installed in now.serving.values() for name, each in installed.releases.items()}
            left, reached = ([known[name] for name in names if name in known] for names in (ledger.left, wanted))
            for old, new in zip(left[:1], reached[:1], strict=False):
                if not old.vlm and (old.model, old.direct_port) != (new.model, new.direct_port):
                    changes[old.model] = old, new
        return cls(changes)

    def turn(self, now: Standing) -> int:
        """Pipelines go first, but for one whose VLM has the name or port that it needs only once that has gone back."""
        if not (upstream := present_upstream(now)):
            return 1
        return 2 if upstream.model in self.changes else 0

    def upstream(self, release: Release, now: Standing) -> Upstream | None:
        if not release.vlm or not (present := present_upstream(now)):
            return None
        # A documents service that has been given another kind of reader goes back to its earlier one.
        if present.is_pipeline != release.vlm.is_pipeline:
            return None
        if present.model not in self.changes:
            return present
        old, new = self.changes[present.model]
        origin = present.origin if old.direct_port == new.direct_port else release.vlm.origin
        return present.model_copy(update={"origin": origin, "model": new.model})
