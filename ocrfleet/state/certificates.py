"""What clients check in a TLS certificate: its dates and its names."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

NEAR_END = timedelta(days=14)


@dataclass(frozen=True)
class Terms:
    begins: datetime
    ends: datetime
    names: tuple[str, ...]

    def fault(self, now: datetime) -> str | None:
        if now > self.ends:
            return f"expired on {self.ends:%Y-%m-%d %H:%M} UTC"
        return f"is not valid before {self.begins:%Y-%m-%d %H:%M} UTC" if now < self.begins else None

    def warning(self, now: datetime) -> str | None:
        return f"expires on {self.ends:%Y-%m-%d %H:%M} UTC" if now <= self.ends < now + NEAR_END else None

    def covers(self, name: str) -> bool:
        return name.lower() in self.names or f"*.{name.lower().partition('.')[2]}" in self.names


@lru_cache
def terms_of(pem: str) -> Terms:
    """Of the first certificate in the text."""
    from cryptography import x509

    certificate = x509.load_pem_x509_certificate(pem.encode())
    names = [
        str(name).lower()
        for extension in certificate.extensions
        if isinstance(extension.value, x509.SubjectAlternativeName)
        for name in (
            *extension.value.get_values_for_type(x509.DNSName),
            *extension.value.get_values_for_type(x509.IPAddress),
        )
    ]
    return Terms(certificate.not_valid_before_utc, certificate.not_valid_after_utc, tuple(names))
