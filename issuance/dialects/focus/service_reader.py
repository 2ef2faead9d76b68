"""Focus NFe's service invoices: the flat national body, and the nested municipal one."""

from typing import Any

from issuance.dialects.focus.notes.placing import Placer
from issuance.dialects.focus.notes.table import name_of
from issuance.dialects.focus.service_municipal import municipal_fields
from issuance.dialects.focus.service_national import NATIONAL_FIELDS
from issuance.dialects.service_errors import draft_of, require_object
from issuance.dialects.service_tables import read_request
from issuance.layouts.drafts import Issuer
from issuance.layouts.money import is_zero
from issuance.layouts.nfse import AgreementCheck, ServiceDraft, assume_active, schemas
from issuance.layouts.nfse.paths import IBS_CBS_CLASS, fill, get

_DEFERRAL = f"{IBS_CBS_CLASS}/gDif"
_FREE_ZONE = "IBSCBS/indZFMALC"  # Focus has the field, and no schema at hand has the tag


def read_national(
    body: dict[str, Any], issuer: Issuer, *, agreement_active: AgreementCheck = assume_active
) -> ServiceDraft:
    """The body of POST /v2/nfsen. Unknown fields are passed over, as at the vendor. Raises InvalidInput."""
    require_object(body)
    placer = Placer()
    tree = placer.group(body, NATIONAL_FIELDS, schemas.declaration(), "")
    if is_zero(get(tree, _DEFERRAL)):
        del get(tree, IBS_CBS_CLASS)["gDif"]
        if tree["IBSCBS"]["valores"] == {"trib": {"gIBSCBS": {}}}:
            del tree["IBSCBS"]["valores"]
    if is_zero(get(tree, _FREE_ZONE)):
        del tree["IBSCBS"]["indZFMALC"]
    phone = "".join(filter(str.isdigit, issuer.phone))
    fill(tree, "prest/fone", phone if 6 <= len(phone) <= 20 else None)
    return draft_of(
        tree, placer.errors, lambda path: name_of(path, body, NATIONAL_FIELDS), issuer, agreement_active
    )


def read_municipal(
    body: dict[str, Any], issuer: Issuer, *, agreement_active: AgreementCheck = assume_active
) -> ServiceDraft:
    """The body of POST /v2/nfse, as a national DPS. Raises InvalidInput."""
    return read_request(municipal_fields(issuer), body, issuer, agreement_active, strict=False)
