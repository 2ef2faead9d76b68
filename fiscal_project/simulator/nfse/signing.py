"""Sefin takes the NF-e's signature profile and a second one, exclusive c14n with SHA-256, which it also uses."""

import base64
import hashlib
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from lxml import etree

from .. import signature
from ..codes import Rejection
from ..markup import find, parse, text
from ..pki import CertificateAuthority, Holder, Identity, read_holder
from ..signature import DSIG
from .errors import Refusal
from .fields import NFSE_NS

EXCLUSIVE = "http://www.w3.org/2001/10/xml-exc-c14n#"
RSA_SHA256 = "http://www.w3.org/2001/04/xmldsig-more#rsa-sha256"
SHA256 = "http://www.w3.org/2001/04/xmlenc#sha256"
ENVELOPED = f"{DSIG}enveloped-signature"
PROFILE = [EXCLUSIVE, RSA_SHA256, ENVELOPED, EXCLUSIVE, SHA256]


class SignatureCodes(NamedTuple):
    missing: str
    wrong: str
    invalid_certificate: str
    foreign_certificate: str


DPS_CODES = SignatureCodes("E0717", "E0714", "E0715", "E0716")
EVENT_CODES = SignatureCodes("E1989", "E1980", "E1983", "E1986")


def signer_of(signed: etree._Element, ca: CertificateAuthority, codes: SignatureCodes) -> Holder:
    """Verifies the signature that follows `signed`, and that its certificate is trusted."""
    block = next(signed.itersiblings(f"{{{DSIG}}}Signature"), None)
    if block is None:
        raise Refusal(codes.missing)
    algorithms = [
        algorithm.removesuffix("WithComments")
        for element in block.iter("{*}*")
        if (algorithm := element.get("Algorithm"))
    ]
    try:
        holder = _verify_sha256(signed, block) if algorithms == PROFILE else signature.verify(signed)
    except Rejection, InvalidSignature, ValueError:
        raise Refusal(codes.wrong) from None
    if not holder.current:
        raise Refusal(codes.invalid_certificate)
    if not holder.cnpj or not ca.issued(holder.certificate):
        raise Refusal(codes.foreign_certificate)
    return holder


def _verify_sha256(signed: etree._Element, block: etree._Element) -> Holder:
    info = find(block, "SignedInfo")
    [certificate] = block.iter("{*}X509Certificate")
    holder = read_holder(base64.b64decode(certificate.text or ""))
    key = holder.certificate.public_key()
    if (
        info is None
        or not isinstance(key, rsa.RSAPublicKey)
        or [reference.get("URI") for reference in info.iter("{*}Reference")] != [f"#{signed.get('Id')}"]
        or text(info, "Reference/DigestValue").strip() != _digest(signed)
    ):
        raise InvalidSignature
    value = base64.b64decode(text(block, "SignatureValue"))
    key.verify(value, _canonical(info), padding.PKCS1v15(), hashes.SHA256())
    return holder


def _canonical(element: etree._Element) -> bytes:
    return etree.tostring(element, method="c14n", exclusive=True, with_comments=False)


def _digest(element: etree._Element) -> str:
    return base64.b64encode(hashlib.sha256(_canonical(element)).digest()).decode()


def seal(root: str, content: str, identity: Identity) -> bytes:
    """A whole signed document. `content` is the one element to sign, with its Id."""
    opening = f'<?xml version="1.0" encoding="utf-8"?><{root} versao="1.01" xmlns="{NFSE_NS}">{content}'
    signed = parse(f"{opening}</{root}>".encode())[0]
    info = (
        f'<CanonicalizationMethod Algorithm="{EXCLUSIVE}WithComments"></CanonicalizationMethod>'
        f'<SignatureMethod Algorithm="{RSA_SHA256}"></SignatureMethod>'
        f'<Reference URI="#{signed.get("Id")}"><Transforms><Transform Algorithm="{ENVELOPED}"></Transform>'
        f'<Transform Algorithm="{EXCLUSIVE}WithComments"></Transform></Transforms>'
        f'<DigestMethod Algorithm="{SHA256}"></DigestMethod>'
        f"<DigestValue>{_digest(signed)}</DigestValue></Reference>"
    )
    data = f'<SignedInfo xmlns="{DSIG}">{info}</SignedInfo>'.encode()
    value = base64.b64encode(identity.key.sign(data, padding.PKCS1v15(), hashes.SHA256())).decode()
    certificate = base64.b64encode(identity.certificate.public_bytes(serialization.Encoding.DER)).decode()
    return (
        f'{opening}<Signature xmlns="{DSIG}"><SignedInfo>{info}</SignedInfo>'
        f"<SignatureValue>{value}</SignatureValue><KeyInfo><X509Data>"
        f"<X509Certificate>{certificate}</X509Certificate></X509Data></KeyInfo></Signature></{root}>"
    ).encode()
