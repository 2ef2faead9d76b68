"""Checking the signature on XML that was made elsewhere. It does not say that the certificate is real."""

import base64

import signxml
from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from django.core.exceptions import ValidationError
from lxml import etree
from signxml.exceptions import SignXMLException

from accounts.companies.certificates import holder_of, serves
from accounts.models import Certificate
from issuance.authority import reading
from issuance.authority.reading import find, text

ALGORITHMS = ("RSA_SHA1", "RSA_SHA256")


def signing_certificate(xml: bytes, tag: str) -> x509.Certificate | None:
    """The certificate in the signature, if that holds and covers the root's child `tag`."""
    root = reading.parse(xml)
    content = find(root, tag)
    try:
        encoded = text(root, "Signature", "KeyInfo", "X509Data", "X509Certificate")
        certificate = x509.load_der_x509_certificate(base64.b64decode(encoded))
        expected = signxml.SignatureConfiguration(
            location="./",
            signature_methods=frozenset(signxml.SignatureMethod[name] for name in ALGORITHMS),
            digest_algorithms=frozenset({signxml.DigestAlgorithm.SHA1, signxml.DigestAlgorithm.SHA256}),
            verification_time=certificate.not_valid_before_utc,  # old notes outlive their certificates
        )
        result = signxml.XMLVerifier().verify(xml, x509_cert=certificate, expect_config=expected)
        covered = None if isinstance(result, list) else result.signed_xml
    except SignXMLException, InvalidSignature, UnsupportedAlgorithm, ValueError, TypeError, etree.Error:
        return None
    if covered is None or content is None or covered.get("Id") != content.get("Id"):
        return None
    return certificate


def signed_by(certificate: x509.Certificate, tax_id: str) -> bool:
    names = certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
    try:
        holder = holder_of(certificate, "".join(str(name.value) for name in names))
    except ValidationError, ValueError:
        return False
    return serves(Certificate(tax_id=holder), tax_id)
