"""What becomes of one row. Rows are decided in the file's order, so the first with a reference takes it."""

from typing import Any

from django.db import transaction

from issuance.batches.presenters import present_errors
from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.native.issuing import Invoice, accept_invoice, read_invoice
from issuance.dialects.views import parse_json_object
from issuance.engine import dispatch
from issuance.engine.accepting import find_reference
from issuance.engine.refusals import Lack, NotReady, NumberUnavailable, SeriesUnavailable
from issuance.layouts.drafts import Summary
from issuance.layouts.times import zone_of
from issuance.models import BatchRow, Dialect, Document, Reference
from issuance.models.documents import REISSUABLE

State = BatchRow.State


class AlreadyDecided(Exception):
    """The batch was stopped, or another worker got to the row first."""


def conclude(row: BatchRow, state: str, **changes: Any) -> None:
    """A row leaves the waiting state once: this update fences out late workers, and obeys a stop."""
    if not BatchRow.objects.filter(pk=row.pk, state=State.WAITING).update(state=state, **changes):
        raise AlreadyDecided
    row.state = state


def decide(row: BatchRow) -> None:
    """Raises AlreadyDecided; or NotReady or ReferenceTaken, which leave the row for another turn."""
    batch, value, request = row.batch, row.reference_value, _request_of(row)
    invoice = _read(row, request)
    existing = find_reference(Dialect.NATIVE, batch.profile, value) if value else None
    first = _first_with_its_reference(row) if existing or (value and batch.preview) else None
    corrects = batch.resends and existing and existing.document.status in REISSUABLE
    if first or (existing and not corrects):
        # In a preview, the earlier row stands for the invoice that it would make.
        held = _summary_of(first) if first and first.state == State.VALID else existing and existing.document
        differences = _differences(request, invoice.draft.summary, held) if invoice and held else []
        conclude(
            row,
            State.EXISTING,
            reference=existing,
            repeats_line=first and first.line,
            errors=row.errors,
            differences=differences,
            divergent=bool(differences or row.errors),
        )
    elif invoice is None:
        conclude(row, State.INVALID, reference=existing, errors=row.errors)
    else:
        try:
            _issue(row, invoice, existing)
        except InvalidInput as invalid:
            conclude(row, State.INVALID, errors=present_errors(batch, invalid.errors))
        except NumberUnavailable as refusal:
            if isinstance(refusal, SeriesUnavailable) and invoice.draft.series is None:
                raise NotReady([Lack("serie_indisponivel", str(refusal))]) from None
            error = FieldError(None, "conflict", str(refusal))
            conclude(row, State.INVALID, errors=present_errors(batch, [error]))


def _issue(row: BatchRow, invoice: Invoice, failed: Reference | None) -> None:
    batch = row.batch
    with transaction.atomic():
        accepted = accept_invoice(batch.profile, invoice, replacing=failed, urgent=False)
        if batch.preview:
            transaction.set_rollback(True)  # it has met every check, and spent no number
        else:
            conclude(row, State.SENDING, reference=accepted.document.reference, resent=bool(failed))
    if batch.preview:
        conclude(row, State.VALID, reference=failed, resent=bool(failed))
    elif accepted.first_send:
        dispatch.send(accepted)


def _request_of(row: BatchRow) -> dict[str, Any]:
    return {**parse_json_object(row.request.encode()), "referencia": row.reference_value or None}


def _read(row: BatchRow, request: dict[str, Any]) -> Invoice | None:
    """None when the row has errors, which are then all in `row.errors`."""
    batch = row.batch
    if all(request.get(name) in (None, "") for name in ("competencia", "data_emissao")):
        # A batch sent on the 31st belongs to that month, however long it waits.
        assert batch.accepted_at
        day = batch.accepted_at.astimezone(zone_of(batch.profile.company.state)).date()
        request = {**request, "competencia": day.isoformat()}
    try:
        invoice = read_invoice(batch.profile, request)
    except InvalidInput as invalid:
        _wait_for_removed_defaults(row, invalid.errors)
        # A cell that could not be read is also missing from the request, which is no news.
        told = {error["campo"] for error in row.errors}
        if None not in told:
            found = present_errors(batch, invalid.errors)
            row.errors += [error for error in found if error["campo"] not in told]
        return None
    return None if row.errors else invoice


def _wait_for_removed_defaults(row: BatchRow, errors: list[FieldError]) -> None:
    missed = {error.field for error in errors if error.code == "required"}
    removed = [name for name in row.batch.default_names if name not in row.batch.profile.service_defaults]
    if needed := [name for name in removed if f"servico.{name}" in missed]:
        raise NotReady(
            [Lack(name, f"O padrão de serviço {name} foi removido da empresa.") for name in needed]
        )


def _first_with_its_reference(row: BatchRow) -> BatchRow | None:
    """An invalid row takes no reference."""
    earlier = row.batch.rows.filter(reference_value=row.reference_value, line__lt=row.line)
    return earlier.exclude(state=State.INVALID).order_by("line").first()


def _summary_of(row: BatchRow) -> Summary | None:
    invoice = _read(row, _request_of(row))
    return invoice.draft.summary if invoice else None


def _differences(request: dict[str, Any], wanted: Summary, held: Summary | Document) -> list[str]:
    differs = {
        "tomador": (wanted.recipient_tax_id or wanted.recipient_name)
        != (held.recipient_tax_id or held.recipient_name),
        "valor": wanted.total != held.total,
        # A row that states no competence takes the day's, and so agrees with any.
        "competencia": bool(request.get("competencia")) and wanted.competence != held.competence,
    }
    return [name for name, different in differs.items() if different]
