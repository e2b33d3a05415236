"""The HTTP client for downloads, and what its failures say."""

import os
import ssl
from functools import cache

import httpx

from ocrfleet.errors import InputError
from ocrfleet.network.trust import ca_file
from ocrfleet.network.urls import public

NAME_YOUR_CA = "Name your CA bundle in SSL_CERT_FILE"


@cache
def client() -> httpx.Client:
    try:
        file, folder = ca_file(), os.environ.get("SSL_CERT_DIR") or None
        verify = ssl.create_default_context(cafile=file, capath=folder) if file else True
        # A caching mirror may fetch a whole wheel before it sends the first byte.
        return httpx.Client(follow_redirects=True, timeout=httpx.Timeout(180, connect=20), verify=verify)
    except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
        raise InputError(f"Check SSL_CERT_FILE and the proxy variables: {public(str(error))}") from None


def reason_of(error: Exception) -> str:
    return public(str(error)).rstrip(".") or type(error).__name__


def is_untrusted(error: Exception) -> bool:
    return "CERTIFICATE_VERIFY_FAILED" in str(error)
