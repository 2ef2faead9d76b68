"""A small certificate authority: a root, an intermediate, and leaves for servers and companies."""

import ipaddress
from datetime import UTC, datetime, timedelta
from functools import cache

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.x509.oid import NameOID

from issuance.authority.signing import Signer

SIGNS_CERTIFICATES = x509.KeyUsage(False, False, False, False, False, True, True, False, False)


@cache
def key(purpose):
    return rsa.generate_private_key(65537, 2048)


def _name(common_name):
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _certificate(subject, subject_key, issuer, extension):
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        _name(issuer),
        _name(subject),
        subject_key.public_key(),
        x509.random_serial_number(),
        now - timedelta(days=1),
        now + timedelta(days=1),
    )
    builder = (  # with what Python's strict verification asks of a chain
        builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(subject_key.public_key()), False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(key(issuer).public_key()), False)
    )
    if getattr(extension, "ca", False):
        builder = builder.add_extension(SIGNS_CERTIFICATES, critical=True)
    return builder.sign(key(issuer), hashes.SHA256())


ROOT = "Raiz  de TESTE São João"  # its hashed name depends on folding case and spaces


@cache
def authority(name=ROOT, issuer=None):
    return _certificate(name, key(name), issuer or name, x509.BasicConstraints(True, None))


def company(name, root=ROOT):
    leaf = _certificate(name, key("leaf"), "Intermediate", x509.BasicConstraints(False, None))
    return Signer(key("leaf"), [leaf, authority("Intermediate", root)])


def server_pem(address="127.0.0.1"):
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
    return key_pem(key("leaf")) + pem(_certificate("server", key("leaf"), ROOT, names))


def pem(certificate):
    return certificate.public_bytes(serialization.Encoding.PEM)


def key_pem(private_key):
    return private_key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
