"""The roots that a server's certificate may chain to, laid out for OpenSSL to load on demand.

A context that loads a whole bundle takes 21 ms and 0.7 MB, and there is one per client certificate.
One that points at a folder of hashed names takes 1 ms and 0.02 MB.
"""

import atexit
import hashlib
import os
import shutil
import tempfile
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import certifi
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.name import _ASN1Type

from issuance.authority.endpoints import DATA

ICP_BRASIL_ROOTS = DATA / "icp-brasil.crt"


@dataclass(frozen=True)
class Trust:
    public: bool  # the public roots and ICP-Brasil's
    extra_roots: tuple[str, ...] = ()  # paths of PEM files


class RootFolder:
    """A private temporary folder in the format of `openssl rehash`."""

    def __init__(self, trust: Trust) -> None:
        files = [*([certifi.where(), str(ICP_BRASIL_ROOTS)] if trust.public else []), *trust.extra_roots]
        with warnings.catch_warnings(action="ignore"):  # some old public roots have a serial number of zero
            roots = {
                root for file in files for root in x509.load_pem_x509_certificates(Path(file).read_bytes())
            }
        self.path = Path(tempfile.mkdtemp(prefix="carimbo-roots-"))
        self._count = len(roots)
        self._creator = os.getpid()
        atexit.register(self._remove)
        namesakes: Counter[str] = Counter()
        for root in roots:
            name = subject_hash(root)
            (self.path / f"{name}.{namesakes[name]}").write_bytes(root.public_bytes(Encoding.PEM))
            namesakes[name] += 1

    def is_intact(self) -> bool:
        """False once a cleaner of temporary files has been here."""
        try:
            return self.path.stat().st_uid == os.geteuid() and len(os.listdir(self.path)) == self._count
        except OSError:
            return False

    def _remove(self) -> None:
        if os.getpid() == self._creator:
            shutil.rmtree(self.path, ignore_errors=True)


def subject_hash(certificate: x509.Certificate) -> str:
    """What `openssl x509 -subject_hash` prints."""
    subject = x509.Name(
        [x509.RelativeDistinguishedName(map(_canonical, part)) for part in certificate.subject.rdns]
    ).public_bytes()
    header_size = 2 if subject[1] < 0x80 else 2 + subject[1] - 0x80  # the outer SEQUENCE is left out
    return hashlib.sha1(subject[header_size:]).digest()[3::-1].hex()


def _canonical(attribute: x509.NameAttribute) -> x509.NameAttribute:
    # As bytes, so that only ASCII is folded.
    value = b" ".join(str(attribute.value).encode().lower().split()).decode()
    return x509.NameAttribute(attribute.oid, value, _ASN1Type.UTF8String, _validate=False)
