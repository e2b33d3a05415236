"""Reading the site's TLS certificate and key."""

import ssl
from datetime import datetime, timezone

from ocrfleet.errors import InputError
from ocrfleet.plan.traffic.proxies import Certificate
from ocrfleet.site.model import Site
from ocrfleet.state.certificates import terms_of


def read_certificate(site: Site) -> Certificate:
    if not site.tls:
        return Certificate()
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(site.tls.cert, site.tls.key, password="")
        pem = "\n".join(path.read_text("utf-8-sig") for path in (site.tls.cert, site.tls.key))
        terms_of(pem)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{site.file}: tls: {site.tls.cert} and {site.tls.key} must be a PEM certificate and its key, "
            f"with no passphrase ({getattr(error, 'reason', None) or error})."
        ) from None
    return Certificate(True, pem)


def valid_certificate(site: Site) -> Certificate:
    certificate = read_certificate(site)
    if site.tls and certificate.pem and (fault := terms_of(certificate.pem).fault(datetime.now(timezone.utc))):
        raise InputError(f"{site.file}: tls: the certificate {site.tls.cert} {fault}. Name one that is valid now.")
    return certificate
