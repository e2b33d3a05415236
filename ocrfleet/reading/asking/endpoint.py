"""One URL that reads pages, and HTTP requests to it."""

import socket
import ssl
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import httpx

from ocrfleet.reading.asking.errand import Trace
from ocrfleet.reading.asking.replies import EndpointRefused, TryAgain, Unreachable
from ocrfleet.site.asking import PIPELINE_ROUTE

CONNECT_SECONDS = 5
# A host that loses power closes nothing. With these, its requests fail in half a minute.
KEEP_ALIVE = {"TCP_KEEPIDLE": 15, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}
SOCKET_OPTIONS = [
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *((socket.IPPROTO_TCP, getattr(socket, name), n) for name, n in KEEP_ALIVE.items() if hasattr(socket, name)),
]
# For plain HTTP, where httpx would still load all authorities for each request.
TRUSTING_NOBODY = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str
    key: str | None = field(default=None, repr=False)
    # Trusted beside the system's authorities.
    certificate: Path | None = None
    # What to do about a 401.
    key_advice: str = "Check the API key."

    @property
    def is_pipeline(self) -> bool:
        return self.url.endswith(PIPELINE_ROUTE)

    def send(
        self,
        route: str,
        timeout: float,
        body: Iterable[bytes] | None = None,
        length: int = 0,
        more: Mapping[str, str] | None = None,
        trace: Trace | None = None,
    ) -> httpx.Response:
        """On a connection of its own, as our proxies want it. No proxy variable and no redirect diverts it."""
        headers = {"Connection": "close", "Accept": "*/*", "User-Agent": "ocrfleet", **(more or {})}
        if self.key:
            headers["Authorization"] = f"Bearer {self.key}"
        if body is not None:
            headers |= {"Content-Type": "application/json", "Content-Length": str(length)}
        trust = TRUSTING_NOBODY
        if self.url.startswith("https:"):
            # Late, since documents servers speak plain HTTP and are not sent that code.
            from ocrfleet.network.trust import trusting

            trust = trusting(self.certificate)
        limits = httpx.Timeout(timeout, connect=min(timeout, CONNECT_SECONDS)).as_dict()
        extensions = {"timeout": limits, "trace": trace}
        method, url = "GET" if body is None else "POST", _parsed(self.url + route)
        request = httpx.Request(method, url, content=body, headers=headers, extensions=extensions)
        try:
            # An httpx.Client would add a third to the CPU time, for cookies and redirects.
            with httpx.HTTPTransport(verify=trust, socket_options=SOCKET_OPTIONS) as transport:
                response = transport.handle_request(request)
                response.read()
                return response
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise EndpointRefused(
                    f"{self.url} has a certificate that is not trusted: {error}. Name its authority's PEM file in "
                    "SSL_CERT_FILE, and reach the host by a name that the certificate has."
                ) from None
            raise Unreachable(f"{self.url} cannot be reached: {error}") from None
        except httpx.TimeoutException:
            raise TryAgain(f"{self.url} gave no answer in {timeout:g} s") from None
        except httpx.RequestError as error:
            raise TryAgain(f"{self.url} broke off: {str(error).rstrip('.') or type(error).__name__}") from None


@lru_cache(maxsize=4096)
def _parsed(url: str) -> httpx.URL:
    return httpx.URL(url)
