"""What an issue request says about itself, before its content is read."""

from dataclasses import dataclass
from typing import Any

from accounts.models import Profile
from accounts.requests import storable
from issuance.dialects.acbr.errors import AcbrError, bad_field, missing_field, validation_failed
from issuance.dialects.acbr.inputs import ENVIRONMENTS
from issuance.dialects.acbr.note_reader import read_note
from issuance.dialects.acbr.service_reader import read_dps
from issuance.dialects.errors import FieldError
from issuance.engine import cities
from issuance.engine.issuers import issuer_of
from issuance.engine.readiness import ensure_ready
from issuance.layouts import tax_ids
from issuance.layouts.drafts import Draft, Kind
from issuance.models.documents import AUTOMATIC_PREFIX

LONGEST_REFERENCE = 50


def read_reference(value: Any, field: str = "referencia") -> str | None:
    """Taken as it is written: case and spaces count."""
    if value is None:
        return None
    if not isinstance(value, str):
        problem = "deve ser um texto"
    elif not value.strip():
        # Taken as a reference, it would answer every later sale with the first one's note.
        problem = "não pode ser vazio: omita-o, ou envie null"
    elif len(value) > LONGEST_REFERENCE:
        problem = f"deve ter no máximo {LONGEST_REFERENCE} caracteres"
    elif value.startswith(AUTOMATIC_PREFIX):
        problem = f"não pode começar com '{AUTOMATIC_PREFIX}', que é reservado"
    elif storable(value) != value:
        problem = "tem caracteres que não são texto"
    else:
        return value
    raise bad_field(field, problem, 422)


def read_environment(value: Any, field: str = "ambiente") -> str | None:
    if value is not None and not (isinstance(value, str) and value in ENVIRONMENTS):
        raise bad_field(field, "deve ser 'homologacao' ou 'producao'")
    return ENVIRONMENTS[value] if value else None


def collision(field: str = "referencia") -> AcbrError:
    """Clients match the first words."""
    where = "" if field == "referencia" else f" ({field})"
    reason = "já está em uso em outra empresa, ambiente ou tipo de documento"
    message = f"O campo 'referencia' deve ser único{where}: {reason}"
    return validation_failed([FieldError(None, "conflict", message)])


@dataclass(frozen=True)
class Envelope:
    """`place` is where it sits in a batch: "documentos[3]."."""

    body: dict[str, Any]
    kind: Kind
    reference: str | None
    environment: str | None
    tax_id: str | None
    place: str = ""

    @classmethod
    def open(cls, body: dict[str, Any], kind: str, place: str = "") -> Envelope:
        reference = read_reference(body.get("referencia"), f"{place}referencia")
        environment = read_environment(body.get("ambiente"), f"{place}ambiente")
        issuer: Any = body
        for name in _issuer_path(kind):
            issuer = issuer.get(name) if isinstance(issuer.get(name), dict) else {}
        typed = issuer.get("CNPJ") or issuer.get("CPF")
        return cls(
            body, Kind(kind), reference, environment, tax_ids.clean(str(typed)) if typed else None, place
        )

    def address(self) -> tuple[str, str]:
        """The company and the environment, which a new document must name."""
        if self.environment is None:
            raise missing_field(f"{self.place}ambiente")
        if self.tax_id is None:
            raise missing_field(f"{self.place}{'.'.join(_issuer_path(self.kind))}.CNPJ")
        return self.tax_id, self.environment

    def repeats(self, kind: str, profile: Profile, usual_environment: str) -> bool:
        """Whether this is a resend of what holds its reference, and no collision with it."""
        return (
            kind == self.kind
            and profile.environment == (self.environment or usual_environment)
            and self.tax_id in (None, profile.company.tax_id)
        )

    def draft(self, profile: Profile) -> Draft:
        """Raises InvalidInput."""
        if self.kind == Kind.NFSE:
            return read_dps(self.body, issuer_of(profile), agreement_active=cities.agreement_lookup(profile))
        return read_note(self.body, self.kind, issuer_of(profile))

    def ready_draft(self, profile: Profile) -> Draft:
        ensure_ready(profile, self.kind)
        if self.kind == Kind.NFSE:
            cities.ensure_national_issuer(profile)
        return self.draft(profile)


def _issuer_path(kind: str) -> tuple[str, str]:
    return ("infDPS", "prest") if kind == Kind.NFSE else ("infNFe", "emit")
