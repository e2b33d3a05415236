"""The variables of `env` whose values stay out of the file."""

import re

from ocrfleet.sitefile.faults import Faults, Text, Tree


def with_secrets_apart(tree: dict[str, Tree], faults: Faults) -> dict[str, Tree]:
    """Each {from_env: NAME} moves from `env` to `secrets`."""
    env, secrets = tree.get("env"), {}
    if not isinstance(env, dict):
        return tree
    for name, value in env.items():
        if not isinstance(value, dict):
            continue
        variable = value.get("from_env")
        if len(value) == 1 and isinstance(variable, Text) and re.fullmatch(r"[A-Za-z_]\w*", variable, re.ASCII):
            secrets[name] = variable
        else:
            # Someone may have put the secret itself here, so it is not shown.
            faults.add(name.place, "must be text, or {from_env: NAME} with the name of a variable on this machine")
    plain = {name: value for name, value in env.items() if not isinstance(value, dict)}
    return tree | {"env": plain, "secrets": secrets}
