"""The words that follow a flag, judged as its vLLM would."""

import json
import re
from collections.abc import Iterator, Sequence

from ocrfleet.onhost.build.vllm_parser import LONGEST_SHOWN
from ocrfleet.sitefile.flags.shapes import Remark, bounds_text, nearest, shape_remarks, within
from ocrfleet.sitefile.flags.tables import Flag

_LORA_KEYS = {"name", "path"}


def value_remarks(flag: Flag, words: Sequence[str]) -> Iterator[Remark]:
    if flag.type == "help":
        yield Remark("makes vLLM print its help and exit. Remove it")
    elif flag.type == "switch":
        if words:
            yield Remark("takes no value. Write true, or " + ("false" if flag.negation else "null to leave it out"))
    elif not words and flag.count not in ("*", "?"):
        yield Remark(f"needs a value, and true gives it none. Write {_wanted(flag)}")
    elif isinstance(flag.count, int) and len(words) != flag.count:
        yield Remark(f"takes a list of {flag.count} values")
    elif flag.count in (None, "?") and len(words) > 1:
        yield Remark(f"takes one value, and no list. Write {_wanted(flag)}")
    else:
        for word in words:
            yield from _word_remarks(flag, word)


def _word_remarks(flag: Flag, word: str) -> Iterator[Remark]:
    try:
        value = None if flag.optional and word in ("", "None") else _converted(flag, word)
    except (ValueError, OverflowError, RecursionError):
        yield _not_taken(flag, word)
        return
    if flag.choices and value not in flag.choices:
        yield _not_taken(flag, word)
    elif flag.range and isinstance(value, int | float) and not within(value, flag.range):
        yield Remark(f"is {word}, but must be {bounds_text(flag.range)}")
    elif flag.type == "json" and word not in ("", "None"):
        yield from shape_remarks(value, flag.shape)


def _converted(flag: Flag, word: str) -> object:
    match flag.type:
        case "int":
            return int(word)
        case "float":
            return float(word)
        case "size":
            return _size(flag, word.strip())
        case "json":
            return json.loads(word)
        case "str-or-json" if word.strip().startswith("{") and word.strip().endswith("}"):
            return json.loads(word)
        case "lora" if word.count("=") != 1 or "," in word:
            module = json.loads(word)
            if not isinstance(module, dict) or module.keys() - {"base_model_name"} != _LORA_KEYS:
                raise ValueError(word)
    return word.lower().replace("-", "_") if flag.folded else word


def _size(flag: Flag, word: str) -> int | None:
    if word.lower() in (flag.words or ()):
        return None
    match = re.fullmatch(rf"(\d+(?:\.\d+)?)([{flag.suffixes}])", word)
    if not match:
        return int(word)
    power = "kmgt".index(match[2].lower()) + 1
    return int(int(match[1]) * 1024**power if match[2].isupper() else float(match[1]) * 1000**power)


def _not_taken(flag: Flag, word: str) -> Remark:
    if flag.type in ("json", "str-or-json"):
        # The form that vLLM took before 0.10, and that many scripts still have.
        pairs = re.fullmatch(r"\w+=\d+(,\w+=\d+)*", word)
        example = "{" + word.replace("=", ": ").replace(",", ", ") + "}" if pairs else "{key: value}"
        return Remark(f"takes JSON, and this is none. Write it as a YAML map: {example}")
    shown = f'"{word}"' if len(word) <= LONGEST_SHOWN else "this value"
    guess = nearest(word.lower(), _choices(flag), cutoff=0.5)
    if flag.type == "float" and (percent := re.fullmatch(r"(\d{1,3}(\.\d+)?) ?%", word)):
        guess = f" Did you mean {float(percent[1]) / 100:g}?"
    return Remark(f"vLLM does not take {shown}. Write {_wanted(flag)}.{guess}")


def _choices(flag: Flag) -> list[str]:
    # vLLM lists "None" for an optional flag, and then refuses it.
    return [str(choice) for choice in flag.choices or () if choice != "None"]


def _wanted(flag: Flag) -> str:
    if flag.choices:
        return f"one of {', '.join(_choices(flag))}"
    return {
        "int": "a whole number",
        "float": "a number",
        "size": " or ".join(["a whole number, as 16384, 16k (16,000) or 16K (16,384)", *(flag.words or ())]),
        "json": "a YAML map",
        "lora": "NAME=PATH, or a map with name and path",
    }.get(flag.type, "its value, in quotes")
