"""Fetching what a request names by URL, so that no engine has to."""

from __future__ import annotations

import base64
import http.client
import time
import urllib.error
import urllib.request
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit, urlunsplit

from .checks import LONGEST_QUOTE, Json, Refusal

FETCH_SECONDS, MOST_REDIRECTS = 60, 5
REDIRECTS = (301, 302, 303, 307, 308)
KEPT_IN_URLS = "%/:=&?~+!$,;'@()*[]"


class Link(NamedTuple):
    """A URL in a request, which lies at `holder[key]`."""

    field: str
    holder: Json
    key: str


class NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments: Any, **named: Any) -> None:
        return None


def permitted_request(url: str, field: str, domains: Collection[str], verb: str = "names") -> urllib.request.Request:
    """Put together anew from the parts that were checked, since parsers disagree on where an odd URL leads."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
        path, query = quote(parts.path, KEPT_IN_URLS), quote(parts.query, KEPT_IN_URLS)
        login = unquote(f"{parts.username}:{parts.password or ''}").encode()
    except ValueError:
        raise Refusal(field, f"{verb} no valid URL.") from None
    if parts.scheme not in ("http", "https") or not host:
        raise Refusal(field, f"{verb} no http or https URL. Send the file itself, or a URL of a host in media_domains.")
    if host not in {domain.lower().strip("[]") for domain in domains}:
        advice = "Add it to that setting of the service in the site file, or send the file itself in base64."
        raise Refusal(field, f"{verb} the host {host[:LONGEST_QUOTE]}, which is not in media_domains. {advice}")
    where = (f"[{host}]" if ":" in host else host) + (f":{port}" if port is not None else "")
    headers = {"User-Agent": "ocrfleet"}
    if parts.username is not None:
        headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
    return urllib.request.Request(urlunsplit((parts.scheme, where, path, query, "")), headers=headers)


class Fetcher:
    """For one request, all of whose files share the limits of size and time."""

    def __init__(self, domains: Collection[str], limit: int) -> None:
        self.domains, self.megabytes, self.room = domains, limit >> 20, limit
        self.deadline = time.monotonic() + FETCH_SECONDS

    def seconds_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError("timed out")
        return left

    def fetch(self, link: Link) -> bytes:
        request = permitted_request(link.holder[link.key], link.field, self.domains)
        for _ in range(MOST_REDIRECTS + 1):
            try:
                with urllib.request.build_opener(NoRedirects).open(request, timeout=self.seconds_left()) as reply:
                    return self.read(reply, link.field)
            except urllib.error.HTTPError as error:
                with error:
                    status, target = error.code, error.headers.get("Location")
            except (OSError, ValueError, http.client.HTTPException) as error:
                reason = getattr(error, "reason", error)
                raise Refusal(link.field, f"could not be fetched: {reason or type(error).__name__}") from None
            if status not in REDIRECTS or not target:
                raise Refusal(link.field, f"could not be fetched: its host answered HTTP {status}.")
            request = permitted_request(urljoin(request.full_url, target), link.field, self.domains, "redirects to")
        raise Refusal(link.field, f"redirects more than {MOST_REDIRECTS} times.")

    def read(self, reply: http.client.HTTPResponse, field: str) -> bytes:
        return b"".join(self.blocks(reply, field))

    def blocks(self, reply: http.client.HTTPResponse, field: str) -> Iterator[bytes]:
        while self.seconds_left() and (block := reply.read1(1 << 20)):
            self.room -= len(block)
            if self.room < 0:
                raise Refusal(field, f"leads to over {self.megabytes} MB, which is max_body_mb in the site file.")
            yield block
        if reply.length:
            raise ConnectionError("its host broke off")
