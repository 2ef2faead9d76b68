"""The Idempotency-Key mechanism.

Nothing is written until the transaction that creates something binds the key. So a request that fails, or
dies before its commit, leaves nothing to clean up, and a unique constraint settles every race.
"""

import time
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from accounts.database import release_connection
from accounts.idempotency.bodies import differences, request_hash
from accounts.models import IdempotencyRecord, IdempotencyRepeat
from accounts.models.idempotency import KEPT_FOR
from accounts.requests import redacted, request_id
from accounts.statements import Select, insert, update_if

TWIN_WAIT_SECONDS = 3.0
POLL_SECONDS = 0.05
MOST_DIFFERENCES = 50
SWEEP_BATCH = 500

_records = Select(
    lambda account, environment, key: IdempotencyRecord.objects.filter(
        account=account, environment=environment, key=key
    ).defer("request_body")
)


@dataclass(frozen=True)
class Snapshot:
    status: int
    content: bytes


class KeyConflict(Exception):
    """The key belongs to another request. `fields` is empty when only masked or shortened values differ."""

    def __init__(self, route: str, fields: list[str]) -> None:
        super().__init__(route)
        self.route, self.fields = route, fields


class StillRunning(Exception):
    pass


class KeyTaken(Exception):
    """Another request bound the key first. Roll back, then ask for `earlier_response` again."""


class KeyedRequest:
    def __init__(self, account_id: int, environment: str, key: str, route: str, body: dict[str, Any]) -> None:
        self.identity = {"account_id": account_id, "environment": environment, "key": key}
        self.route, self.body = route, body
        self.hash = request_hash(route, body)
        self.lapsed_holder: IdempotencyRecord | None = None
        self.record: IdempotencyRecord | None = None
        self.provisional = False

    def earlier_response(self) -> Snapshot | None:
        """None when this request should run. Raises KeyConflict or StillRunning."""
        records = list(_records.rows(*self.identity.values()))
        for record in records:
            if record.request_hash == self.hash:
                snapshot = _await_final(record)
                insert(IdempotencyRepeat(record=record, request_id=request_id.get()))
                return snapshot
        holder = next((record for record in records if record.holds_key), None)
        if holder and timezone.now() < holder.exclusive_until:
            raise self._conflict_with(holder)
        self.lapsed_holder = holder
        return None

    def bind(self, snapshot: Snapshot, resource_id: str, final_within: float | None = None) -> None:
        """Call last in the creating transaction. With `final_within` seconds, the snapshot is provisional."""
        if not transaction.get_connection().in_atomic_block:
            raise RuntimeError("A key is bound in the transaction that creates its resource.")
        if self.lapsed_holder:
            IdempotencyRecord.objects.filter(pk=self.lapsed_holder.pk).update(holds_key=False)
        self.provisional = final_within is not None
        try:
            self.record = insert(
                IdempotencyRecord(
                    **self.identity,
                    route=self.route,
                    request_id=request_id.get(),
                    request_hash=self.hash,
                    request_body=redacted(self.body),
                    status=snapshot.status,
                    response=snapshot.content,
                    deadline=None
                    if final_within is None
                    else timezone.now() + timedelta(seconds=final_within),
                    resource_id=resource_id,
                )
            )
        except IntegrityError:
            raise KeyTaken from None

    def finalize(self, snapshot: Snapshot) -> Snapshot:
        """The response that every caller gets: this one, unless another was made final first."""
        assert self.record
        return _finalize(self.record, snapshot)

    def _conflict_with(self, holder: IdempotencyRecord) -> KeyConflict:
        found = differences(holder.request_body, redacted(self.body))
        fields = list(islice(found, MOST_DIFFERENCES)) if holder.route == self.route else [self.route]
        IdempotencyRepeat.objects.create(
            record=holder, request_id=request_id.get(), conflict=True, differences=fields
        )
        return KeyConflict(holder.route, fields)


def _stored(record: IdempotencyRecord) -> Snapshot:
    return Snapshot(record.status, record.response)


def _finalize(record: IdempotencyRecord, snapshot: Snapshot) -> Snapshot:
    if update_if(
        record, "deadline IS NOT NULL", status=snapshot.status, response=snapshot.content, deadline=None
    ):
        return snapshot
    return _stored(IdempotencyRecord.objects.get(pk=record.pk))


def _await_final(record: IdempotencyRecord) -> Snapshot:
    give_up = time.monotonic() + TWIN_WAIT_SECONDS
    while record.deadline and timezone.now() < record.deadline:
        if time.monotonic() >= give_up:
            raise StillRunning
        release_connection()
        time.sleep(POLL_SECONDS)
        record.refresh_from_db(fields=["status", "response", "deadline"])
    return _finalize(record, _stored(record)) if record.deadline else _stored(record)


def forget_old_keys() -> None:
    old = IdempotencyRecord.objects.filter(created_at__lt=timezone.now() - KEPT_FOR)
    while batch := list(old.values_list("pk", flat=True)[:SWEEP_BATCH]):
        IdempotencyRecord.objects.filter(pk__in=batch).only("pk").delete()
