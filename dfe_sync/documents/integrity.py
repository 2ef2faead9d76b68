"""Whether an outside copy agrees with itself. Only the authority can say that it is real."""

from lxml import etree

from dfe_sync.documents.reading import Reading, tax_id_of
from dfe_sync.models import Form
from issuance.authority import reading
from issuance.authority.reading import find, text
from issuance.engine.signatures import signed_by, signing_certificate
from issuance.layouts import keys
from issuance.layouts.parsing import local_name, to_bytes

# Notes that a state numbers and signs for an issuer carry the state's CNPJ in their key.
STATE_ISSUED_SERIES = range(890, 920)


def check(document: Reading) -> dict[str, bool | None]:
    """A Piece's three verdicts. None is for what that form of document does not have."""
    if document.content is None:
        return {"signature_valid": False, "key_agrees": keys.is_valid(document.key)}
    if len(document.key) == 50:
        return {"signature_valid": _is_signed(document, ""), "key_agrees": _service_key_agrees(document)}
    stated_key = text(document.receipt, "chNFe") or text(document.receipt, "chCTe")
    key_agrees = keys.is_valid(document.key) and (document.receipt is None or stated_key == document.key)
    if document.form == Form.EVENT:
        return {
            "signature_valid": _is_signed(document, tax_id_of(document.content)),
            "key_agrees": key_agrees,
        }
    issuer = document.header["issuer_tax_id"]
    by_state = int(document.key[22:25]) in STATE_ISSUED_SERIES
    return {
        "signature_valid": _is_signed(document, "" if by_state else issuer),
        "digest_agrees": text(document.receipt, "digVal") == document.facts["digest"] != "",
        "key_agrees": key_agrees
        and (by_state or document.key[6:20] == issuer.zfill(14))
        and _numbering_agrees(document),
    }


def _is_signed(document: Reading, author: str) -> bool:
    assert document.content is not None
    signed = document.content.getparent()
    if signed is None:
        return False
    try:
        namespace = etree.QName(signed).namespace or "urn:none"
        # An envelope's declarations, which nobody signed, take a slow copy to remove.
        xml = to_bytes(signed) if signed.nsmap == {None: namespace} else reading.detached(signed, namespace)
    except ValueError:
        return False
    certificate = signing_certificate(xml, local_name(document.content))
    return certificate is not None and (not author or signed_by(certificate, author))


def _numbering_agrees(document: Reading) -> bool:
    identification, fields = find(document.content, "ide"), keys.parse(document.key)
    number = text(identification, "nNF") or text(identification, "nCT")
    stated = (text(identification, "mod"), text(identification, "serie"), number)
    return stated == (fields.model, str(fields.series), str(fields.number))


def _service_key_agrees(document: Reading) -> bool | None:
    if document.form == Form.EVENT:
        return None
    declarer = tax_id_of(find(document.content, "emit")).zfill(14)
    return (document.key[9:23], int(document.key[23:36])) == (declarer, document.header["number"])
