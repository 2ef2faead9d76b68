"""Taking a batch in. Its rows are stored in short transactions, and a last one makes the batch exist."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.db import DatabaseError, transaction
from django.utils import timezone

from accounts.idempotency.bodies import request_hash
from accounts.models import Profile
from issuance.batches.presenters import present_errors
from issuance.batches.spreadsheets import Row
from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.native.issuing import LONGEST_REFERENCE, read_reference
from issuance.models import Batch, BatchRow
from issuance.models.documents import REISSUABLE

ROWS_PER_COMMIT = 250
# A batch whose request died before accepting it is then discarded by a worker.
ABANDONED_AFTER = timedelta(hours=1)


class AlreadySent(Exception):
    """Rows without a reference equal rows of earlier batches. `repeats` pairs each line with that batch."""

    def __init__(self, repeats: list[tuple[int, Batch]]) -> None:
        super().__init__(len(repeats))
        self.repeats = repeats


def rows_of_items(items: Sequence[object]) -> list[Row]:
    """The entries of a JSON list, numbered from 1."""
    not_an_object = FieldError(None, "format", "O item deve ser um objeto JSON")
    return [
        Row(line, item, []) if isinstance(item, dict) else Row(line, {}, [not_an_object])
        for line, item in enumerate(items, 1)
    ]


@contextmanager
def accepting(batch: Batch, rows: Sequence[Row], *, repeats_confirmed: bool) -> Iterator[None]:
    """Save a new batch. The block runs in the transaction that accepts it. Raises AlreadySent."""
    batch.size, batch.default_names = len(rows), list(batch.profile.service_defaults)
    batch.due_at = timezone.now() + ABANDONED_AFTER
    batch.save(force_insert=True)
    try:
        for start in range(0, len(rows), ROWS_PER_COMMIT):
            BatchRow.objects.bulk_create([_stored(batch, row) for row in rows[start:][:ROWS_PER_COMMIT]])
        with transaction.atomic():
            if not (batch.preview or repeats_confirmed):
                _refuse_repeats(batch)
            batch.accepted_at = batch.due_at = batch.progressed_at = timezone.now()
            batch.save(update_fields=["accepted_at", "due_at", "progressed_at"])
            yield
    except Exception:
        with suppress(DatabaseError):
            discard(batch)
        raise


def discard(batch: Batch) -> None:
    Batch.objects.filter(pk=batch.pk, accepted_at=None).delete()


def _refuse_repeats(batch: Batch) -> None:
    """Row by row, since a file that comes back with one cell mended would double all its other rows."""
    # Two copies that arrive together take turns here.
    Profile.objects.select_for_update(no_key=True).values("pk").get(pk=batch.profile_id)
    unprotected = batch.rows.filter(reference_value="", fingerprint__isnull=False)
    earlier = (
        BatchRow.objects.filter(fingerprint__in=unprotected.values("fingerprint"))
        .exclude(batch__accepted_at=None)
        .exclude(state__in=(BatchRow.State.INVALID, BatchRow.State.STOPPED))
        .exclude(reference__document__status__in=REISSUABLE)
    )
    sent_in = dict(earlier.values_list("fingerprint", "batch"))
    lines = unprotected.order_by("line").values_list("line", "fingerprint") if sent_in else ()
    if repeats := [(line, Batch(pk=sent_in[mark])) for line, mark in lines if mark in sent_in]:
        raise AlreadySent(repeats)


def _stored(batch: Batch, row: Row) -> BatchRow:
    item, errors = dict(row.item), list(row.errors)
    if item.pop("empresa_id", None) not in (None, batch.profile.company.public_id):
        errors.append(FieldError("empresa_id", "conflict", "difere da empresa do lote"))
    stored = BatchRow(batch=batch, line=row.line, request="{}")
    try:
        stored.reference_value = read_reference(_without_zero_fraction(item.pop("referencia", None))) or ""
        stored.request = _as_json(item)
        if not (stored.reference_value or errors or batch.preview):
            stored.fingerprint = request_hash(str(batch.profile_id), item)
    except InvalidInput as invalid:
        errors += invalid.errors
        stored.state = BatchRow.State.INVALID
    except RecursionError:
        errors.append(FieldError(None, "format", "O item tem níveis demais"))
        stored.state = BatchRow.State.INVALID
    stored.errors = present_errors(batch, errors)
    return stored


def _without_zero_fraction(reference: object) -> object:
    """1001.0 is 1001, as in a spreadsheet."""
    if isinstance(reference, Decimal) and reference.adjusted() < LONGEST_REFERENCE:
        return int(reference) if reference == int(reference) else reference
    return reference


def _as_json(value: Any) -> str:
    """The json module cannot write a Decimal as a number."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(name)}:{_as_json(inner)}" for name, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_as_json, value)) + "]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value)
