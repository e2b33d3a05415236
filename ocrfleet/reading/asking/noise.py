"""What an engine writes when its numbers have gone wrong: one token without end, or tokens at random."""

import itertools
import re

# With no number left to go by, it picks token 0. That is "!" in many vocabularies, and <unk> in others.
GARBLE = re.compile(
    r"!(?: ?!){11,}|!{6,}\s*\Z|\?{20,}|\ufffd(?: ?\ufffd){3,}|[\0-\x08\x0e-\x1f]{4,}"
    r"|<(?:unk|pad)>(?: ?<(?:unk|pad)>){3,}"
)
# Looking for these first is far quicker.
SIGNS = ("!!", "! !", "??", "\ufffd", "<unk>", "<pad>")
# Nobody draws a line with these.
NO_RULES = "?@#$%&^<>{}\\"
CONTROLS = bytes([*range(9), *range(14, 32)])
# Latin, Chinese and Japanese, Korean, Cyrillic, Arabic, Hebrew, Thai, India's scripts, and broken characters.
SCRIPTS = re.compile(
    r"([A-Za-z]+)|([\u3040-\u30ff\u4e00-\u9fff]+)|([\uac00-\ud7af]+)|([\u0400-\u04ff]+)|([\u0600-\u06ff]+)"
    r"|([\u0590-\u05ff]+)|([\u0e00-\u0e7f]+)|([\u0900-\u0dff]+)|(\ufffd+)"
)
RARER_SCRIPT = re.compile(r"[\u0400-\u0e7f\uac00-\ud7af\ufffd]")
STRETCH = 1000


def is_noise(text: str) -> bool:
    encoded = text.encode(errors="replace")
    has_signs = any(sign in text for sign in SIGNS) or len(encoded.translate(None, CONTROLS)) < len(encoded)
    if has_signs and (GARBLE.search(text) or text.count("\ufffd") * 10 > len(text)):
        return True
    sign = text[:1]
    return (sign == "!" or (len(text) >= 6 and sign in NO_RULES)) and not text.strip(sign + " \n")


def may_be_noise(text: str) -> str | None:
    """What looks like it, though a page could say so."""
    if _is_salad(text[-STRETCH:]):
        return text[-STRETCH:]
    if len(text) >= 6 and text[0].isalnum() and not text.strip(text[0]):
        return text
    return f"{text.count('!')} times !" if "!!!!!!" in text else None


def without_noise(text: str) -> str:
    stretches = (text[max(end - STRETCH, 0) : end] for end in reversed(range(len(text), 0, -STRETCH)))
    return GARBLE.sub("", "".join(stretch for stretch in stretches if not _is_salad(stretch)))


def _is_salad(text: str) -> bool:
    """Many scripts, and a change every few words."""
    if text.isascii() or not RARER_SCRIPT.search(text):
        return False
    scripts = [word.lastindex for word in SCRIPTS.finditer(text)]
    changes = sum(one != other for one, other in itertools.pairwise(scripts))
    return len(set(scripts)) >= 4 and changes >= max(20, len(scripts) // 4)
