"""XML signatures in the two profiles that the authorities take.

SEFAZ takes nothing but SHA-1, with which signxml refuses to sign. Both profiles fill in the same fixed block.
"""

import base64
import copy
import hashlib
from dataclasses import dataclass
from functools import cached_property

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from lxml import etree

DSIG = "http://www.w3.org/2000/09/xmldsig#"


@dataclass(frozen=True)
class Algorithms:
    hashing: type[hashes.SHA1 | hashes.SHA256]
    signature: str
    digest: str
    canonicalization: str

    def canonical(self, element: etree._Element) -> bytes:
        # In place, lxml adds stray xmlns="" (rejection 297).
        alone = etree.fromstring(etree.tostring(element, encoding="utf-8", with_tail=False))
        exclusive = "exc-c14n" in self.canonicalization
        return etree.tostring(alone, method="c14n", exclusive=exclusive, with_comments=False)


SHA1 = Algorithms(
    hashes.SHA1, f"{DSIG}rsa-sha1", f"{DSIG}sha1", "http://www.w3.org/TR/2001/REC-xml-c14n-20010315"
)
SHA256 = Algorithms(
    hashes.SHA256,
    "http://www.w3.org/2001/04/xmldsig-more#rsa-sha256",
    "http://www.w3.org/2001/04/xmlenc#sha256",
    "http://www.w3.org/2001/10/xml-exc-c14n#",
)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _blank_signature(content: etree._Element, algorithms: Algorithms, certificate: str) -> etree._Element:
    """All but the SignatureValue. A namespace prefix would be rejection 404."""
    digest = hashlib.new(algorithms.hashing.name, algorithms.canonical(content)).digest()
    signature = etree.fromstring(
        f'<Signature xmlns="{DSIG}"><SignedInfo>'
        f'<CanonicalizationMethod Algorithm="{algorithms.canonicalization}"/>'
        f'<SignatureMethod Algorithm="{algorithms.signature}"/>'
        f'<Reference><Transforms><Transform Algorithm="{DSIG}enveloped-signature"/>'
        f'<Transform Algorithm="{algorithms.canonicalization}"/></Transforms>'
        f'<DigestMethod Algorithm="{algorithms.digest}"/><DigestValue>{_base64(digest)}</DigestValue>'
        "</Reference></SignedInfo><SignatureValue/>"
        f"<KeyInfo><X509Data><X509Certificate>{certificate}</X509Certificate></X509Data></KeyInfo></Signature>"
    )
    signature[0][-1].set("URI", f"#{content.get('Id')}")
    return signature


class Signer:
    """A company's key and certificate chain, leaf first."""

    def __init__(self, key: rsa.RSAPrivateKey, chain: list[x509.Certificate]) -> None:
        self.key = key
        self.chain = chain

    @classmethod
    def from_pem(cls, pem: bytes) -> Signer:
        # The key was validated on upload; doing so again costs 41 ms.
        key = serialization.load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True)
        assert isinstance(key, rsa.RSAPrivateKey)
        return cls(key, x509.load_pem_x509_certificates(pem))

    @cached_property
    def fingerprint(self) -> str:
        return self.chain[0].fingerprint(hashes.SHA256()).hex()

    def sign(self, root: etree._Element, element_id: str, algorithms: Algorithms = SHA1) -> etree._Element:
        """A copy of `root` whose last child is the signature of its child with that Id."""
        signed = copy.copy(root)  # in lxml, a deep copy
        signed.tail = None
        (content,) = signed.xpath("*[@Id=$id]", id=element_id)
        signature = _blank_signature(content, algorithms, self._leaf)
        signed.append(signature)  # first, since SignedInfo inherits the root's namespaces
        info, value = signature[:2]
        value.text = self._signature_of(algorithms.canonical(info), algorithms)
        return signed

    def sign_again(self, xml: bytes) -> bytes:
        """An event or voiding that Carimbo signed, under this certificate if it bears another."""
        if self._leaf.encode() in xml:
            return xml
        root = etree.fromstring(xml)
        algorithms = SHA256 if root[-1].find(f".//*[@Algorithm='{SHA256.signature}']") is not None else SHA1
        root.remove(root[-1])
        declaration = xml[: xml.index(b"?>") + 2] if xml.startswith(b"<?xml") else b""
        return declaration + etree.tostring(
            self.sign(root, root[0].attrib["Id"], algorithms), encoding="utf-8"
        )

    @cached_property
    def _leaf(self) -> str:
        return _base64(self.chain[0].public_bytes(serialization.Encoding.DER))

    def _signature_of(self, content: bytes, algorithms: Algorithms) -> str:
        return _base64(self.key.sign(content, padding.PKCS1v15(), algorithms.hashing()))

    def sign_text(self, text: str) -> str:
        """RSA-SHA1 in base64, for the offline QR code."""
        return self._signature_of(text.encode(), SHA1)


def digest_of(signed: etree._Element) -> str:
    """The DigestValue of the signature directly under this element."""
    return signed.findtext(f"{{{DSIG}}}Signature/{{{DSIG}}}SignedInfo/*/{{{DSIG}}}DigestValue") or ""
