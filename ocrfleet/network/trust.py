"""One set of certificate authorities for httpx, requests, uv and git, each of which reads another variable."""

import atexit
import os
import ssl
import tempfile
from functools import cache
from pathlib import Path

import certifi

from ocrfleet.errors import InputError
from ocrfleet.network.pip_settings import pip_setting


@cache
def _joined(files: tuple[str, ...]) -> str:
    try:
        text = b"\n".join(Path(file).read_bytes() for file in files)
    except OSError as error:
        raise InputError(f"Cannot read the certificates in {error.filename}: {error.strerror}.") from None
    if len(files) == 1:
        return files[0]
    with tempfile.NamedTemporaryFile(prefix="ocrfleet-", suffix=".pem", delete=False) as joined:
        atexit.register(Path(joined.name).unlink, missing_ok=True)
        joined.write(text)
    return joined.name


def ca_file() -> str | None:
    """SSL_CERT_FILE replaces the usual authorities. What was named for other tools only adds to them."""
    own = os.environ.get("SSL_CERT_FILE")
    if own and not os.path.isfile(own):
        raise InputError(f"SSL_CERT_FILE names {own}, which is not a file. Correct it, or unset it.")
    named = (os.path.expanduser(file) for file in (os.environ.get("REQUESTS_CA_BUNDLE"), pip_setting("cert")) if file)
    others = [file for file in named if os.path.isfile(file)]
    if not own and not others:
        return None
    usual = [own] if own else [certifi.where(), ssl.get_default_verify_paths().cafile]
    return _joined(tuple(dict.fromkeys(os.path.abspath(file) for file in (*usual, *others) if file)))


def trusting_environment() -> dict[str, str]:
    """This process's, for a program that it starts."""
    if not (file := ca_file()):
        return dict(os.environ)
    # requests also takes a folder, which cannot be joined.
    folder = os.path.isdir(os.environ.get("REQUESTS_CA_BUNDLE", ""))
    return {"GIT_SSL_CAINFO": file, **os.environ, "SSL_CERT_FILE": file} | (
        {} if folder else {"REQUESTS_CA_BUNDLE": file}
    )


def trusting(certificate: Path | None) -> ssl.SSLContext:
    """The usual authorities, and a site's own certificate."""
    return _trusting(ca_file() or certifi.where(), certificate)


@cache
def _trusting(authorities: str, certificate: Path | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # So that the site's own certificate is enough, without the authority that signed it.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_default_certs()
    for file in [authorities, str(certificate)] if certificate else [authorities]:
        try:
            context.load_verify_locations(file)
        except OSError as error:
            raise InputError(f"Cannot read the certificates in {file}: {error.strerror}.") from None
    return context
