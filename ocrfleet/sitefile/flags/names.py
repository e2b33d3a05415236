"""vLLM's flags and variables: one form for all their spellings, and those that ocrfleet keeps to itself."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable
from functools import partial

from ocrfleet.onhost.layout import CANN_VARIABLE, REPLICA_KEY_VARIABLE
from ocrfleet.sitefile.document import MAX_DEPTH
from ocrfleet.sitefile.faults import Faults, Text, Tree
from ocrfleet.text import lookalike

_SHORT = {"tp": "tensor-parallel-size", "pp": "pipeline-parallel-size", "dp": "data-parallel-size"}
_KEY = "Set OCRFLEET_API_KEY on the controller, or let the first deploy make a key"
_PORT = 'Set "port" beside "serve"'
_DEVICES = 'Choose devices with "devices"; each gets a replica of its own'
_OWNED_FLAGS = {
    "host": 'Engines listen on loopback behind the front, or on every address with "expose: direct"',
    "port": _PORT,
    "uds": _PORT,
    "model": 'Name the model with "weights", and its name for clients with served-model-name',
    "api-key": _KEY,
    "ssl": 'Set "tls: {cert, key}" at the top of the site file',
    "allowed-media-domains": 'Set "media_domains" on the service',
    "config": 'Write that file\'s flags under "serve"',
}
_VISIBLE = ("ASCEND_RT_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")
_OWNED_ENV = {"VLLM_API_KEY": _KEY, "VLLM_PORT": _PORT} | dict.fromkeys(_VISIBLE, _DEVICES)
_OWNED_ENV[REPLICA_KEY_VARIABLE] = "Each host makes its own. Leave it out"
# These take text and have no --no- form, so a `no` is the word.
_TEXT_FLAGS = {"chat-template", "code-revision", "response-role", "revision", "tokenizer", "tokenizer-revision"}
_TRUTH = {"true": True, "false": False}
_YAML_TRUTH = _TRUTH | {"yes": True, "on": True, "no": False, "off": False}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")


def normal_flags(flags: dict[Text, Tree], faults: Faults) -> dict[Text, Tree]:
    """Dashed names without `--` or `no-`, and typed values. None stands for a flag to remove."""
    normal: dict[Text, Tree] = {}
    for key, written in flags.items():
        # As in vLLM, what follows a dot is a JSON key and keeps its underscores.
        head, dot, rest = key.lstrip("-").partition(".")
        name = _SHORT.get(head, head.replace("_", "-")) + dot + rest
        if not re.fullmatch(r"[a-z][a-z0-9-]+(\.[\w.+-]+)?", name, re.ASCII):
            faults.add(key.place, 'is not the long name of a flag. Write, for example, "max-num-seqs: 256"')
            continue
        if key.bare:
            faults.add(key.place, "has no value. Write true for a bare flag, or null to remove the recipe's")
        try:
            value = _value(name, written, partial(faults.doubt, key.place))
        except ValueError as error:
            faults.add(key.place, str(error))
            continue
        if name.startswith("no-"):
            if not isinstance(value, bool | None):
                faults.add(key.place, "takes no value. Write true")
            name, value = name[3:], None if value is None else not value
        if name in normal:
            faults.add(key.place, f"is a duplicate: another spelling sets {name} too. Keep one")
        normal[Text(name, key.place)] = value
    return normal


def _value(name: str, written: Tree, doubt: Callable[[str], None]) -> Tree:
    if isinstance(written, Text):
        check_typed(written)
        # A chat template may start with a brace too, but never with a brace and a key.
        if not re.match(r"""\s*(\{\s*[\w"'}\u2018\u201c]|\[\s*[-\d"'\]\[{])""", written):
            is_text = name == "served-model-name" or (name in _TEXT_FLAGS and written.lower() in _YAML_TRUTH)
            return str(written) if is_text else _scalar(written)
        value = _from_json(written, doubt)
    elif name == "served-model-name" and isinstance(written, list):
        value = [str(item) if isinstance(item, Text) else item for item in written]
    elif isinstance(written, list):
        value = [_scalar(item) if isinstance(item, Text) else typed_json(item) for item in written]
    else:
        value = typed_json(written)
    if isinstance(value, list):
        if not value or None in value:
            raise ValueError("has an empty list or item. Give values, or null to remove the flag")
        if any(isinstance(item, str) and "\0" in item for item in value):
            raise ValueError("holds a NUL, which no command line can carry. Remove the escape")
        if len(value) > 1 and any(isinstance(item, str) and item.startswith("-") for item in value):
            raise ValueError("has a list item that starts with -, which vLLM would take for a flag. Remove it")
    return value


def check_typed(text: Text) -> None:
    """Curly quotes around a value, or a full-width comma in it, would reach the engine without a word."""
    if not text.quoted and (odd := lookalike(text)):
        raise ValueError(f"holds the full-width or typographic {odd}. Type it in ASCII, or quote the value to keep it")


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


def _is_deeper(value: Tree, levels: int) -> bool:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(levels == 0 or _is_deeper(child, levels - 1) for child in children)


def _from_json(text: str, doubt: Callable[[str], None]) -> Tree:
    def as_map(pairs: list[tuple[str, Tree]]) -> dict[str, Tree]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                doubt(f'has the duplicate key "{key}" in its JSON, and the last one counts. Keep one')
        return dict(pairs)

    try:
        value = json.loads(text, parse_constant=_finite, parse_float=_finite, object_pairs_hook=as_map)
        json.dumps(value, ensure_ascii=False).encode()  # Refuses half a surrogate pair.
    except (ValueError, RecursionError) as error:
        cause = f"it holds the full-width or typographic {odd}" if (odd := lookalike(text)) else error
        raise ValueError(f"is not valid JSON ({cause}). Correct it, or write it as a YAML map") from None
    if _is_deeper(value, MAX_DEPTH):
        raise ValueError(f"nests deeper than {MAX_DEPTH} levels, the limit")
    return value


def _scalar(text: Text) -> Tree:
    """A number only where it prints as it was typed, so that the engine gets the user's own characters."""
    truth = _TRUTH if text.quoted else _YAML_TRUTH
    if text.lower() in truth:
        return truth[text.lower()]
    if _NUMBER.fullmatch(text) and json.dumps(number := json.loads(text)) == text:
        return number
    return str(text)


def typed_json(tree: Tree) -> Tree:
    """Inside a map, quotes decide between text and the other types, as they do in JSON."""
    if isinstance(tree, dict):
        for key in tree:
            check_typed(key)
        return {str(key): typed_json(value) for key, value in tree.items()}
    if isinstance(tree, list):
        return [typed_json(item) for item in tree]
    if tree is None:
        return None
    check_typed(tree)
    if tree.quoted:
        return str(tree)
    return json.loads(tree) if _NUMBER.fullmatch(tree) else _YAML_TRUTH.get(tree.lower(), str(tree))


def check_owned(recipe: dict[str, Tree], faults: Faults) -> None:
    """Refuse, in a merged recipe, what would undo the front or the rule of one device a replica."""
    serve, env, patches = (
        part if isinstance(part := recipe.get(key), dict) else {} for key in ("serve", "env", "patches")
    )
    cached = [name for name, patch in patches.items() if isinstance(patch, dict) and patch.get("lru_cache")]
    unsafe = ""
    if cached:
        unsafe = f'. Also, the lru_cache edit "{cached[0]}" is unsafe when a replica sees more than one device'
    for name, value in serve.items():
        if advice := _OWNED_FLAGS.get("ssl" if name.startswith("ssl-") else name):
            faults.add(name.place, f"ocrfleet sets this flag itself. {advice}")
        elif name in _SHORT.values() and value != 1:
            faults.add(name.place, f"must be 1, since a replica has one device. {_DEVICES}{unsafe}")
        elif name == "served-model-name" and (not value or isinstance(value, dict)):
            faults.add(name.place, "must be a name, or a list of names")
    for name, value in env.items():
        if name == CANN_VARIABLE or (name == "CUDA_DEVICE_ORDER" and value != "PCI_BUS_ID"):
            faults.doubt(
                name.place, "ocrfleet may set this variable itself, and then replaces your value. Leave it out"
            )
        if advice := _OWNED_ENV.get(name):
            faults.add(name.place, f"ocrfleet sets this variable itself. {advice}{unsafe if name in _VISIBLE else ''}")
