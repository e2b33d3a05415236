"""URLs without their secrets, and through mirrors."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

# Up to the last @ before the path: passwords are often typed with a bare one.
_LOGIN = re.compile(r"(?i)\b(https?://)([^/\s]*)@")
_PASSWORD = re.compile(r"(://[^/\s:@]*):[^/\s]*@")
# Parameters that sign a URL or log in. They change while the file stays the same.
_SECRET = re.compile(r"(?i)token|secret|passw|signature|credential|auth|(access|api)[-_]?key|^(key|sig|expires)$|^x-")


def split_login(url: str) -> tuple[str, tuple[str, str] | None]:
    match = _LOGIN.match(url)
    if not match:
        return url, None
    user, _, password = match[2].partition(":")
    return match[1] + url[match.end() :], (unquote(user), unquote(password))


def public(text: str) -> str:
    """A URL, or a tool's message, with no credentials in its URLs."""

    def query(match: re.Match[str]) -> str:
        kept = [pair for pair in match[1].split("&") if "=" in pair and not _SECRET.search(pair.partition("=")[0])]
        return "?" + "&".join(kept) if kept else ""

    return re.sub(r"\?([^\s#'\"]+)", query, _PASSWORD.sub(r"\1@", _LOGIN.sub(r"\1", text)))


def is_open(url: str) -> bool:
    """Whether it is a web address with nothing in it that may be a secret."""
    return url.lower().startswith(("http://", "https://")) and public(url) == url


def mirrored(url: str, mirrors: Mapping[str, str]) -> str:
    """The longest matching prefix wins. A URL's own login is not handed to a mirror."""
    for form in (url, split_login(url)[0]):
        if prefixes := [prefix for prefix in mirrors if form.startswith(prefix)]:
            prefix = max(prefixes, key=len)
            return mirrors[prefix] + form[len(prefix) :]
    return url
