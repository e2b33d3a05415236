"""Self-signed certificates for tests."""

from datetime import datetime, timedelta, timezone

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def certificate(names=("g",), begins=-1, ends=90):
    """The certificate and its key, as PEM. Its dates are in days from now."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(timezone.utc)
    subject = x509.Name.from_rfc4514_string("CN=ocr")
    dates = now + timedelta(days=begins), now + timedelta(days=ends)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number(), *dates)
    builder = builder.add_extension(x509.SubjectAlternativeName(list(map(x509.DNSName, names))), False)
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return builder.sign(key, hashes.SHA256()).public_bytes(pem).decode(), secret.decode()


def tls_files(folder, **terms):
    """The `tls` of a site file."""
    paths = {"cert": folder / "cert.pem", "key": folder / "key.pem"}
    for path, text in zip(paths.values(), certificate(**terms), strict=True):
        path.write_text(text)
    return {name: str(path) for name, path in paths.items()}
