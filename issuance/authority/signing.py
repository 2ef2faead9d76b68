"""XML signatures in the two profiles that the authorities take."""

import base64
from dataclasses import dataclass
from functools import cached_property

import signxml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from lxml import etree
from signxml import CanonicalizationMethod, DigestAlgorithm, SignatureMethod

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
    # Otherwise lxml's stray xmlns="" enters the signed bytes: rejection 297.
    excise_empty_xmlns_declarations = True

    def check_deprecated_methods(self) -> None:
        """SEFAZ takes nothing but SHA-1."""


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
        """A copy of `root` whose last child is the signature of the element with that Id."""
        signer = _FiscalSigner(
            signature_algorithm=algorithms.signature,
            digest_algorithm=algorithms.digest,
            c14n_algorithm=algorithms.canonicalization,
        )
        signer.namespaces = {None: DSIG}  # type: ignore[dict-item]  # a prefix is rejection 404
        signed = signer.sign(
            root, key=self.key, cert=self.chain[:1], reference_uri=f"#{element_id}", id_attribute="Id"
        )
        # signxml builds the signature outside its namespace; only parsing it again puts it there.
        signed = etree.fromstring(etree.tostring(signed))
        certificate = signed[-1][-1][0][0]
        certificate.text = "".join((certificate.text or "").split())
        return signed

    def sign_text(self, text: str) -> str:
        """RSA-SHA1 in base64, for the offline QR code."""
        return base64.b64encode(self.key.sign(text.encode(), padding.PKCS1v15(), hashes.SHA1())).decode()


def digest_of(signed: etree._Element) -> str:
    """The DigestValue of the signature directly under this element."""
    return signed.findtext(f"{{{DSIG}}}Signature/{{{DSIG}}}SignedInfo/*/{{{DSIG}}}DigestValue") or ""
