"""Reading and checking A1 certificates."""

import re
import warnings

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import pkcs12
from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Certificate, Profile

CNPJ_OID = x509.ObjectIdentifier("2.16.76.1.3.3")
PERSON_OID = x509.ObjectIdentifier("2.16.76.1.3.1")
LARGEST_FILE = 100_000

# Certificate authorities issue files in BER, or with a trailing byte; they load all the same.
warnings.filterwarnings("ignore", message="PKCS#12 bundle could not be parsed as DER")


def read_certificate(pfx: bytes, password: str) -> Certificate:
    """An unsaved Certificate. The error's code is `unreadable`, `no_holder`, `expired` or `not_yet_valid`."""
    try:
        if len(pfx) > LARGEST_FILE:
            raise ValueError("too large")
        key, first, others = pkcs12.load_key_and_certificates(pfx, password.encode() or None)
    except ValueError:
        raise ValidationError(
            _("The password is wrong, or this is not an A1 certificate (a .pfx or .p12 file)."), "unreadable"
        ) from None
    certificates = [first, *others] if first else others
    leaf = next((each for each in certificates if key and each.public_key() == key.public_key()), None)
    if leaf is None or not isinstance(key, rsa.RSAPrivateKey):
        raise ValidationError(
            _("The file has no RSA private key. Export the certificate again, with its key."), "unreadable"
        )
    _check_dates(leaf)
    common_name = "".join(str(a.value) for a in leaf.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME))
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return Certificate(
        pem=pem
        + b"".join(each.public_bytes(serialization.Encoding.PEM) for each in _chain(leaf, certificates)),
        fingerprint=leaf.fingerprint(hashes.SHA256()).hex(),
        serial_number=f"{leaf.serial_number:X}",
        tax_id=holder_of(leaf, common_name),
        holder_name=common_name.rpartition(":")[0] or common_name,
        subject=leaf.subject.rfc4514_string(),
        issuer=leaf.issuer.rfc4514_string(),
        valid_from=leaf.not_valid_before_utc,
        valid_until=leaf.not_valid_after_utc,
    )


def serves(certificate: Certificate, tax_id: str) -> bool:
    """A head office signs for its branches (rule 213); a CPF must match in full (227)."""
    if len(tax_id) == len(certificate.tax_id) == 14:
        return tax_id[:8] == certificate.tax_id[:8]
    return tax_id == certificate.tax_id


def install_certificate(profile: Profile, certificate: Certificate) -> None:
    """The error's code is `other_holder`. Work that the old certificate held up resumes by itself."""
    if not serves(certificate, profile.company.tax_id):
        raise ValidationError(
            _("This certificate belongs to %(holder)s, not to %(company)s or its head office.")
            % {"holder": certificate.tax_id, "company": profile.company.tax_id},
            "other_holder",
        )
    if certificate._state.adding:
        certificate.account_id = profile.company.account_id
        certificate.save()
    profile.certificate = certificate
    profile.save(update_fields=["certificate", "updated_at"])


def _check_dates(leaf: x509.Certificate) -> None:
    now = timezone.now()
    if leaf.not_valid_after_utc < now:
        date = f"{timezone.localtime(leaf.not_valid_after_utc):%d/%m/%Y}"
        raise ValidationError(_("This certificate expired on %(date)s.") % {"date": date}, "expired")
    if leaf.not_valid_before_utc > now:
        date = f"{timezone.localtime(leaf.not_valid_before_utc):%d/%m/%Y %H:%M}"
        raise ValidationError(
            _("This certificate is valid only from %(date)s.") % {"date": date}, "not_yet_valid"
        )


def holder_of(leaf: x509.Certificate, common_name: str) -> str:
    # The DER value is a tag and a length (OCTET STRING or PrintableString, by issuer), then ASCII.
    names = {
        name.type_id: name.value[2:].decode("latin-1")
        for extension in leaf.extensions
        if isinstance(extension.value, x509.SubjectAlternativeName)
        for name in extension.value.get_values_for_type(x509.OtherName)
    }
    # In a person's entry the CPF follows the date of birth.
    for candidate in (
        names.get(CNPJ_OID, ""),
        names.get(PERSON_OID, "")[8:19],
        common_name.rpartition(":")[2],
    ):
        if re.fullmatch(r"[A-Z0-9]{12}[0-9]{2}|[0-9]{11}", candidate) and candidate.strip("0"):
            return candidate
    raise ValidationError(
        _("This certificate names no CNPJ or CPF: it is not an e-CNPJ or e-CPF."), "no_holder"
    )


def _chain(leaf: x509.Certificate, certificates: list[x509.Certificate]) -> list[x509.Certificate]:
    """From the leaf up, in whatever order the file has them."""
    by_subject = {each.subject: each for each in certificates if each != leaf}
    chain = [leaf]
    while parent := by_subject.pop(chain[-1].issuer, None):
        chain.append(parent)
    return chain
