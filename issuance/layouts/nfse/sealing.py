"""Signing for Sefin, which takes either of two signature profiles."""

from lxml import etree

from issuance.authority.signing import SHA1, SHA256, Signer, digest_of
from issuance.layouts.drafts import Sealed
from issuance.layouts.parsing import to_bytes

_DECLARATION = b'<?xml version="1.0" encoding="UTF-8"?>'  # without it: E1229
_PROFILES = {"sha256": SHA256, "sha1": SHA1}
_algorithms = SHA256


def configure(signature: str = "sha256") -> None:
    """Chooses the profile for the whole process: "sha256" or "sha1"."""
    global _algorithms
    if signature not in _PROFILES:
        raise ValueError(f"the NFS-e signature must be one of {', '.join(_PROFILES)}, not {signature!r}")
    _algorithms = _PROFILES[signature]


def document(root: etree._Element) -> bytes:
    return _DECLARATION + to_bytes(root)


def seal(signer: Signer, root: etree._Element, source: bytes = b"") -> Sealed:
    element_id = root[0].attrib["Id"]
    signed = signer.sign(root, element_id, _algorithms)
    return Sealed(key=element_id, digest=digest_of(signed), xml=document(signed), source=source)
