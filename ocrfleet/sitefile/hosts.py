"""The entries of `hosts`: settings for single hosts."""

from ocrfleet.site.model import HostSettings
from ocrfleet.sitefile.faults import Faults, Place, Tree
from ocrfleet.sitefile.flags.names import check_owned
from ocrfleet.sitefile.layers import normal_layer, overlay
from ocrfleet.sitefile.schema import build, known_keys, written_keys
from ocrfleet.sitefile.secrets import with_secrets_apart

_KEYS = written_keys(HostSettings)
_OF_ENGINES = ("serve", "env")


def host_settings(written: Tree, place: Place, faults: Faults) -> HostSettings | None:
    """Without `serve` and `env` if those are at fault, since commands that deploy nothing go on with the rest."""
    if not isinstance(written, dict):
        return build(HostSettings, written or {}, place, faults)
    tree = overlay({}, normal_layer(known_keys(written, _KEYS, faults), faults))
    given = {key: overlay({}, tree[key]) for key in _OF_ENGINES if isinstance(tree.get(key), dict)}
    check_owned(given, faults)
    for name in (name for name in tree["serve"] if name == "served-model-name") if "serve" in given else ():
        faults.add(name.place, "must be the same on all of a service's hosts. Set it on the service")
    others = {key: value for key, value in tree.items() if key not in _OF_ENGINES}
    whole = build(HostSettings, with_secrets_apart(tree, faults), place, faults)
    return whole or build(HostSettings, others, place, Faults())


def laid_over(earlier: HostSettings, later: HostSettings) -> HostSettings:
    """Field by field, and flags and variables one by one."""
    merged = {
        "serve": earlier.serve | later.serve,
        "env": {name: each for name, each in earlier.env.items() if name not in later.secrets} | later.env,
        "secrets": {name: each for name, each in earlier.secrets.items() if name not in later.env} | later.secrets,
    }
    return earlier.model_copy(update=later.model_dump(exclude_unset=True) | merged)
