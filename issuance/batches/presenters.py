"""A batch and its rows as the API and its webhook show them. A row shows its invoice as it is now."""

from collections import Counter
from dataclasses import replace
from typing import Any

from django.db.models import Case, Count, QuerySet, Value, When

from issuance.batches.spreadsheets import column_of, write_table
from issuance.dialects.errors import FieldError
from issuance.dialects.native.errors import detail, present_field_error, present_lack
from issuance.dialects.native.presenters import ENVIRONMENTS, STATUSES, moment, present_rejection, public_id
from issuance.engine.refusals import Lack
from issuance.models import Batch, BatchRow, Status
from issuance.models.documents import REISSUABLE

State = BatchRow.State
MOST_ROW_ERRORS = 20
# A row in any other state has the status of its invoice.
OWN_STATUSES: dict[str, str] = {
    State.WAITING: "pendente",
    State.VALID: "valido",
    State.INVALID: "invalido",
    State.EXISTING: "ja_existente",
    State.STOPPED: "interrompido",
}
INVOICE_STATUSES = {
    status: STATUSES[status]
    for status in (Status.PENDING, Status.AUTHORIZED, *REISSUABLE, Status.CANCELLED, Status.SUBSTITUTED)
}
ROW_STATUSES = (*OWN_STATUSES.values(), *INVOICE_STATUSES.values())
SHEET_COLUMNS = (
    "linha",
    "referencia",
    "status",
    "nfse_id",
    "nfse_status",
    "numero",
    "chave",
    "repete_linha",
    "divergencias",
    "erros",
)


def present_errors(batch: Batch, errors: list[FieldError]) -> list[dict[str, Any]]:
    """In a spreadsheet, each names its column."""
    errors = errors[:MOST_ROW_ERRORS]
    if batch.file_name:
        errors = [replace(error, field=error.field and column_of(error.field)) for error in errors]
    return [present_field_error(error) for error in errors]


def present_briefly(batch: Batch) -> dict[str, Any]:
    status = _status(batch)
    return {
        "id": batch.public_id,
        "status": status,
        "empresa_id": batch.profile.company.public_id,
        "ambiente": ENVIRONMENTS[batch.profile.environment],
        "arquivo": batch.file_name or None,
        "somente_validar": batch.preview,
        "reenviar_rejeitadas": batch.resends,
        "total": batch.size,
        "pendencias": [present_lack(Lack(*lack)) for lack in batch.lacks if status == "aguardando_empresa"],
        "criado_em": moment(batch.accepted_at),
        "interrompido_em": moment(batch.stopped_at),
        "concluido_em": moment(batch.finished_at),
    }


def present(batch: Batch) -> dict[str, Any]:
    counts, existing, divergent = dict.fromkeys(ROW_STATUSES, 0), Counter[str](), 0
    groups = batch.rows.values_list("state", "reference__document__status", "divergent")
    for state, invoice_status, differs, count in groups.annotate(count=Count("pk")):
        counts[OWN_STATUSES.get(state) or STATUSES[invoice_status]] += count
        divergent += count * differs
        if state == State.EXISTING and invoice_status:
            existing[STATUSES[invoice_status]] += count
    return {
        **present_briefly(batch),
        "processados": batch.size - counts["pendente"] - counts["transmitindo"] - counts["interrompido"],
        "contagens": counts,
        "ja_existentes": dict(existing),
        "divergentes": divergent,
    }


def _status(batch: Batch) -> str:
    if batch.stopped_at:
        return "interrompido"
    if batch.finished_at:
        return "concluido"
    return "aguardando_empresa" if batch.lacks else "processando"


def shown_rows(batch: Batch) -> QuerySet[BatchRow]:
    """With `status`, and with only what `present_row` reads."""
    status = Case(
        *(When(state=state, then=Value(name)) for state, name in OWN_STATUSES.items()),
        *(
            When(reference__document__status=each, then=Value(name))
            for each, name in INVOICE_STATUSES.items()
        ),
    )
    own = ("line", "reference_value", "errors", "resent", "repeats_line", "divergent", "differences")
    attempt = (f"reference__document__attempt__{name}" for name in ("protocol", "key", "code", "message"))
    rows = batch.rows.select_related("reference__document__attempt").annotate(status=status)
    return rows.only("batch", *own, "reference__kind", "reference__document__status", *attempt)


def present_row(row: BatchRow) -> dict[str, Any]:
    document = row.reference.document if row.reference else None
    errors = list(row.errors)
    if document and document.status in REISSUABLE:
        said = present_rejection(document.attempt)
        words = " ".join(filter(None, (said["mensagem"], said["correcao"])))
        errors.append(detail(None, said["codigo"] or STATUSES[document.status], words))
    return {
        "linha": row.line,
        "referencia": row.reference_value or None,
        "status": row.status,  # type: ignore[attr-defined]
        "nfse_id": row.reference and public_id(row.reference),
        "nfse_status": document and STATUSES[document.status],
        "numero": (document and document.attempt.protocol) or None,
        "chave": (document and document.attempt.key) or None,
        "reenvio": row.resent,
        "repete_linha": row.repeats_line,
        "divergente": row.divergent,
        "divergencias": row.differences,
        "erros": errors,
    }


def as_spreadsheet(rows: QuerySet[BatchRow], format: str) -> bytes:
    in_order = rows.order_by("line").iterator(chunk_size=250)
    return write_table(SHEET_COLUMNS, (_cells(present_row(row)) for row in in_order), format)


def _cells(shown: dict[str, Any]) -> list[object]:
    shown["divergencias"] = ", ".join(shown["divergencias"])
    shown["erros"] = " ".join(
        error["mensagem"] if error["campo"] else f"{error['codigo']}: {error['mensagem']}"
        for error in shown["erros"]
    )
    return [shown[name] for name in SHEET_COLUMNS]
