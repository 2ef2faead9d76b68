"""Enveloped XML signatures in the authorities' one profile: inclusive c14n, RSA and SHA-1."""

import base64
import hashlib

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from lxml import etree

from .codes import Rejection
from .identifiers import same_owner
from .markup import find, parse, serialize, text
from .pki import CertificateAuthority, Holder, Identity, read_holder

DSIG = "http://www.w3.org/2000/09/xmldsig#"
C14N = "http://www.w3.org/TR/2001/REC-xml-c14n-20010315"
# In document order: canonicalization, signature, the two transforms, digest.
PROFILE = [C14N, f"{DSIG}rsa-sha1", f"{DSIG}enveloped-signature", C14N, f"{DSIG}sha1"]


def canonical(element: etree._Element) -> bytes:
    # Parsed again on its own: lxml adds a spurious xmlns="" when it canonicalizes a sub-element in place.
    return etree.tostring(parse(serialize(element)), method="c14n", with_comments=False)


def digest(element: etree._Element) -> str:
    return base64.b64encode(hashlib.sha1(canonical(element)).digest()).decode()


def signed_by(holder: Holder, data: bytes, signature: str) -> bool:
    """Whether `signature` is the holder's RSA-SHA1 of `data`, in base64."""
    key = holder.certificate.public_key()
    if not isinstance(key, rsa.RSAPublicKey):
        return False
    try:
        key.verify(base64.b64decode(signature), data, padding.PKCS1v15(), hashes.SHA1())
    except InvalidSignature, ValueError:
        return False
    return True


def verify(signed: etree._Element) -> Holder:
    """Checks the Signature beside `signed` (infNFe, infEvento...) and tells who made it.

    Raises Rejection 298 (profile), 290 (certificate) or 297 (value). `check_signer` judges trust.
    """
    signature = next(signed.itersiblings(f"{{{DSIG}}}Signature"), None)
    info = None if signature is None else find(signature, "SignedInfo")
    if signature is None or info is None:
        raise Rejection(298)
    algorithms = [element.get("Algorithm") for element in info.iter("{*}*") if element.get("Algorithm")]
    references = [reference.get("URI") for reference in info.iter("{*}Reference")]
    certificates = list(signature.iter("{*}X509Certificate"))
    if algorithms != PROFILE or references != [f"#{signed.get('Id')}"] or len(certificates) != 1:
        raise Rejection(298)
    try:
        holder = read_holder(base64.b64decode(certificates[0].text or ""))
    except ValueError:
        raise Rejection(290) from None
    if text(info, "Reference/DigestValue").strip() != digest(signed):
        raise Rejection(297)
    if not signed_by(holder, canonical(info), text(signature, "SignatureValue")):
        raise Rejection(297)
    return holder


def check_signer(ca: CertificateAuthority, holder: Holder, author: str) -> None:
    """The certificate must be current, from the test authority, and of the author's CNPJ root or CPF."""
    if not holder.current:
        raise Rejection(291)
    if not holder.cnpj:
        raise Rejection(292)
    if not ca.issued(holder.certificate):
        raise Rejection(293)
    if not same_owner(holder.cnpj, author):
        raise Rejection(227 if len(author) == 11 else 213)


def sign(signed: etree._Element, identity: Identity) -> str:
    """The Signature element, as text, to place after `signed`."""
    info = (
        f'<CanonicalizationMethod Algorithm="{C14N}"></CanonicalizationMethod>'
        f'<SignatureMethod Algorithm="{DSIG}rsa-sha1"></SignatureMethod>'
        f'<Reference URI="#{signed.get("Id")}"><Transforms>'
        f'<Transform Algorithm="{DSIG}enveloped-signature"></Transform>'
        f'<Transform Algorithm="{C14N}"></Transform>'
        f'</Transforms><DigestMethod Algorithm="{DSIG}sha1"></DigestMethod>'
        f"<DigestValue>{digest(signed)}</DigestValue></Reference>"
    )
    data = f'<SignedInfo xmlns="{DSIG}">{info}</SignedInfo>'.encode()
    value = base64.b64encode(identity.key.sign(data, padding.PKCS1v15(), hashes.SHA1())).decode()
    certificate = base64.b64encode(identity.certificate.public_bytes(serialization.Encoding.DER)).decode()
    return (
        f'<Signature xmlns="{DSIG}"><SignedInfo>{info}</SignedInfo><SignatureValue>{value}</SignatureValue>'
        f"<KeyInfo><X509Data><X509Certificate>{certificate}</X509Certificate></X509Data></KeyInfo></Signature>"
    )
