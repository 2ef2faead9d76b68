"""XML signatures in the two profiles that the authorities take."""

import base64
import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import signxml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from lxml import etree
from signxml import CanonicalizationMethod, DigestAlgorithm, SignatureMethod, SignatureReference

DSIG = signxml.namespaces.ds


@dataclass(frozen=True)
class Algorithms:
    signature: SignatureMethod
    digest: DigestAlgorithm
    canonicalization: CanonicalizationMethod


SHA1 = Algorithms(SignatureMethod.RSA_SHA1, DigestAlgorithm.SHA1, CanonicalizationMethod.CANONICAL_XML_1_0)
SHA256 = Algorithms(
    SignatureMethod.RSA_SHA256,
    DigestAlgorithm.SHA256,
    CanonicalizationMethod.EXCLUSIVE_XML_CANONICALIZATION_1_0,
)


class _FiscalSigner(signxml.XMLSigner):
    """signxml without its repeated copies and searches of the whole document."""

    def check_deprecated_methods(self) -> None:
        """SEFAZ takes nothing but SHA-1."""

    def _ds_tag(self, tag: str) -> str:
        # signxml would build an unprefixed signature outside its namespace.
        return f"{{{DSIG}}}{tag}"

    def _unpack(self, data: etree._Element, references: list[SignatureReference]) -> tuple[Any, ...]:
        root = copy.copy(data)  # in lxml, a deep copy
        root.tail = None
        (signed,) = root.xpath("*[@Id=$id]", id=references[0].URI.removeprefix("#"))
        # A prefix is rejection 404.
        signature = etree.SubElement(root, self._ds_tag("Signature"), nsmap={None: DSIG})
        return signature, root, [signed], references

    def _c14n(
        self, nodes: Any, algorithm: CanonicalizationMethod, inclusive_ns_prefixes: Any = None
    ) -> bytes:
        # In place, lxml adds stray xmlns="" (rejection 297). signxml's own cure deletes that string
        # wherever it occurs, a product's description included.
        alone = etree.fromstring(etree.tostring(nodes, encoding="utf-8", with_tail=False))
        return super()._c14n(alone, algorithm)


class Signer:
    """A company's key and certificate chain, leaf first."""

    def __init__(self, key: rsa.RSAPrivateKey, chain: list[x509.Certificate]) -> None:
        self.key = key
        self.chain = chain

    @classmethod
    def from_pem(cls, pem: bytes) -> "Signer":
        # The key was validated on upload; doing so again costs 41 ms.
        key = serialization.load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True)
        assert isinstance(key, rsa.RSAPrivateKey)
        return cls(key, x509.load_pem_x509_certificates(pem))

    @cached_property
    def fingerprint(self) -> str:
        return self.chain[0].fingerprint(hashes.SHA256()).hex()

    def sign(self, root: etree._Element, element_id: str, algorithms: Algorithms = SHA1) -> etree._Element:
        """A copy of `root` whose last child is the signature of its child with that Id."""
        signer = _FiscalSigner(
            signature_algorithm=algorithms.signature,
            digest_algorithm=algorithms.digest,
            c14n_algorithm=algorithms.canonicalization,
        )
        signer.namespaces = {None: DSIG}  # type: ignore[dict-item]
        key_info = etree.fromstring(self._key_info)
        return signer.sign(root, key=self.key, key_info=key_info, reference_uri=f"#{element_id}")

    def sign_again(self, xml: bytes) -> bytes:
        """An event or voiding that Carimbo signed, under this certificate if it bears another."""
        if self._leaf.encode() in xml:
            return xml
        root = etree.fromstring(xml)
        algorithms = (
            SHA256 if root[-1].find(f".//*[@Algorithm='{SHA256.signature.value}']") is not None else SHA1
        )
        root.remove(root[-1])
        declaration = xml[: xml.index(b"?>") + 2] if xml.startswith(b"<?xml") else b""
        return declaration + etree.tostring(
            self.sign(root, root[0].attrib["Id"], algorithms), encoding="utf-8"
        )

    @cached_property
    def _leaf(self) -> str:
        return base64.b64encode(self.chain[0].public_bytes(serialization.Encoding.DER)).decode()

    @cached_property
    def _key_info(self) -> str:
        data = f"<X509Data><X509Certificate>{self._leaf}</X509Certificate></X509Data>"
        return f'<KeyInfo xmlns="{DSIG}">{data}</KeyInfo>'

    def sign_text(self, text: str) -> str:
        """RSA-SHA1 in base64, for the offline QR code."""
        return base64.b64encode(self.key.sign(text.encode(), padding.PKCS1v15(), hashes.SHA1())).decode()


def digest_of(signed: etree._Element) -> str:
    """The DigestValue of the signature directly under this element."""
    return signed.findtext(f"{{{DSIG}}}Signature/{{{DSIG}}}SignedInfo/*/{{{DSIG}}}DigestValue") or ""
