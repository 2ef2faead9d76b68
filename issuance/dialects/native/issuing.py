"""One native NFS-e body, from reading to acceptance. Single requests and batches both come through here."""

import unicodedata
from dataclasses import dataclass
from typing import Any

from accounts.models import Profile
from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.native.service_reader import read_service
from issuance.engine import cities
from issuance.engine.accepting import Accepted, accept
from issuance.engine.health import ensure_not_held
from issuance.engine.issuers import issuer_of
from issuance.engine.readiness import ensure_ready
from issuance.layouts.drafts import Draft, Kind
from issuance.layouts.problems import LayoutError
from issuance.models import Dialect, Reference
from issuance.models.documents import AUTOMATIC_PREFIX

LONGEST_REFERENCE = 60


@dataclass(frozen=True)
class Invoice:
    reference: str | None
    draft: Draft


def read_reference(value: object) -> str | None:
    """`1001`, `"1001"` and `" 1001 "` are one reference. Raises InvalidInput."""
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise _bad_reference("deve ser um texto")
    text = " ".join(unicodedata.normalize("NFC", str(value)).split())
    if len(text) > LONGEST_REFERENCE:
        raise _bad_reference(f"deve ter no máximo {LONGEST_REFERENCE} caracteres")
    if not text.isprintable():
        raise _bad_reference("tem caracteres invisíveis ou de controle")
    if text.startswith(AUTOMATIC_PREFIX):
        raise _bad_reference(f"não pode começar por '{AUTOMATIC_PREFIX}'")
    return text or None


def ensure_can_issue(profile: Profile) -> None:
    """Raises NotReady. Call outside a transaction: it may ask the authority about the company's city."""
    ensure_not_held(profile)
    ensure_ready(profile, Kind.NFSE)
    cities.ensure_national_issuer(profile)


def read_invoice(profile: Profile, body: dict[str, Any]) -> Invoice:
    """Raises NotReady or InvalidInput. Call outside a transaction, like `ensure_can_issue`."""
    ensure_can_issue(profile)
    reference = read_reference(body.get("referencia"))
    body = {**body, "empresa_id": profile.company.public_id}
    draft = read_service(body, issuer_of(profile), agreement_active=cities.agreement_lookup(profile))
    return Invoice(reference, draft)


def accept_invoice(
    profile: Profile, invoice: Invoice, *, replacing: Reference | None = None, urgent: bool = True
) -> Accepted:
    """Inside the caller's transaction; `dispatch.send` follows its commit.

    `replacing` is a reference whose document has definitely failed.
    Raises ReferenceTaken, NumberUnavailable, NotReady or InvalidInput; the transaction must then roll back.
    """
    try:
        return accept(profile, Dialect.NATIVE, replacing or invoice.reference, invoice.draft, urgent=urgent)
    except LayoutError as error:
        raise InvalidInput(
            [
                FieldError(".".join(map(str, each.path)) or None, each.code, each.message)
                for each in error.problems
            ]
        ) from None


def _bad_reference(message: str) -> InvalidInput:
    return InvalidInput([FieldError("referencia", "format", message)])
