"""The body of POST /v1/nfse."""

from typing import Any

from issuance.dialects.native.service_fields import SERVICE_INVOICE
from issuance.dialects.service_tables import read_request
from issuance.layouts.drafts import Issuer
from issuance.layouts.nfse import AgreementCheck, ServiceDraft, assume_active


def read_service(
    body: dict[str, Any], issuer: Issuer, *, agreement_active: AgreementCheck = assume_active
) -> ServiceDraft:
    """Raises InvalidInput. The values of empresa_id and referencia are the view's to judge."""
    return read_request(SERVICE_INVOICE, body, issuer, agreement_active, strict=True)
