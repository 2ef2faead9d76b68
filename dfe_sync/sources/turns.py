"""The queues, one for each kind of source, and the turn that they share."""

import logging
import time
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone, translation

from accounts.alarms import raise_alarm, resolve_alarms
from accounts.requests import storable
from accounts.work.jobs import DOWNLOADS, Job
from accounts.work.leases import LeaseLost
from dfe_sync.models.sources import Source
from dfe_sync.sources.intake import Intake
from dfe_sync.sources.network import Misconfigured, SourceError
from dfe_sync.sources.readers import FileUnavailable, Item, Reader, reading
from dfe_sync.sources.unpacking import left_unopened

LOOK_AHEAD = 500
TURN_SECONDS = 15.0  # no file is begun after this, and one file gets this long to be imported
# Each turn signs in and lists again. Where that is slow, turns are longer, so that it stays a tenth of them.
WORK_PER_LISTING, LONGEST_TURNS = 10, 4
CUT_OFF_SECONDS = 600.0  # the largest file, at 1 Mbit/s
REST = timedelta(minutes=10)
TRIES_AT_THE_FRONT = 3
LONGEST_BACK_OFF = timedelta(hours=1)
# Long enough that a wrong password does not get this machine banned.
AFTER_FAULT = timedelta(minutes=30)
FRONT = timedelta(days=-1)
ALARM = "source_stopped"

logger = logging.getLogger(__name__)


def take_turn(source: Source) -> None:
    start = time.monotonic()
    try:
        with translation.override("pt-br"), reading(source, CUT_OFF_SECONDS) as reader:
            caught_up = _read_some(source, reader, start)
    except Misconfigured as error:
        with transaction.atomic():
            _leave(source, Source.State.FAULTY, AFTER_FAULT, reason=storable(str(error)), failures=0)
            _alarm(source)
    except SourceError as error:
        _retry(source, str(error))
    except LeaseLost:
        raise
    except Exception:
        logger.exception("The turn of %s failed", source.public_id)
        _retry(source, "Erro interno ao ler a fonte.")
    else:
        done: dict[str, Any] = {"reason": "", "failures": 0}
        with transaction.atomic():
            if not caught_up:
                _leave(source, Source.State.QUEUED, timedelta(0), **done)
            elif source.kind == Source.Kind.UPLOAD:
                _leave(source, Source.State.FINISHED, None, caught_up_at=timezone.now(), **done)
                source.uploaded_files.all().delete()
            else:
                cursor = [] if reader.revisits else source.cursor
                _leave(source, Source.State.RESTING, REST, caught_up_at=timezone.now(), cursor=cursor, **done)
            resolve_alarms(source.pk, ALARM)


def _read_some(source: Source, reader: Reader, start: float) -> bool:
    """Answers whether the end was reached."""
    intake, items = Intake(source), reader.items(source.cursor)
    page, files = list(islice(items, LOOK_AHEAD)), 0
    listed_at = time.monotonic()
    seconds = max(TURN_SECONDS, WORK_PER_LISTING * (listed_at - start))
    end = listed_at + min(seconds, LONGEST_TURNS * TURN_SECONDS)
    try:
        while page:
            for item, memory in zip(page, intake.recall(page), strict=True):
                if memory.settled and memory.version == item.version:
                    intake.pass_over(item)
                    continue
                if files and time.monotonic() > end:
                    return False
                files += 1
                if not _read_file(source, reader, intake, item):
                    return False
            page = list(islice(items, LOOK_AHEAD))
            if page and time.monotonic() > end:
                return False
        return True
    finally:
        intake.commit()  # what was read before a failure stays read


def _read_file(source: Source, reader: Reader, intake: Intake, item: Item) -> bool:
    # Only a listed name is judged unseen: an upload is at hand, and a folder has no version.
    listed = item.version or source.kind == Source.Kind.IMAP
    if listed and (result := left_unopened(item.name, item.size)):
        intake.note(item, result)
        return True
    try:
        content = reader.fetch(item)
    except FileUnavailable as error:
        intake.postpone(item, str(error))
        return True
    except Exception:
        # One file that always breaks the connection must not keep the rest from being read.
        if reader.revisits and source.failures + 1 >= TRIES_AT_THE_FRONT:
            intake.postpone(item, "A conexão falhou ao baixar este arquivo.")
        raise
    return intake.take(item, content, time.monotonic() + TURN_SECONDS)


@transaction.atomic
def _retry(source: Source, reason: str) -> None:
    failures = source.failures + 1
    beyond = failures - TRIES_AT_THE_FRONT
    wait = FRONT if beyond < 0 else min(timedelta(minutes=2 ** min(beyond, 10)), LONGEST_BACK_OFF)
    _leave(source, Source.State.RETRYING, wait, reason=storable(reason), failures=failures)
    if wait == LONGEST_BACK_OFF:  # it has been failing for an hour
        _alarm(source)


def _alarm(source: Source) -> None:
    raise_alarm(ALARM, source.pk, source.profile, f"A fonte {source} não está sendo lida. {source.reason}")


def _leave(source: Source, state: str, wait: timedelta | None, **changes: Any) -> None:
    now = timezone.now()
    source.release(None if wait is None else now + wait, state=state, last_turn_at=now, **changes)


def _rows(kind: str) -> QuerySet[Source]:
    sources = Source.objects.filter(kind=kind, profile__active=True, profile__company__account__active=True)
    return sources.select_related("profile__company").annotate(account_id=F("profile__company__account"))


def _queue(kind: str) -> Job[Source]:
    if kind == Source.Kind.UPLOAD:  # waits on no host, so more threads would only share the processor
        return Job(partial(_rows, kind), take_turn, 4, {"account_id": 2}, DOWNLOADS)
    return Job(partial(_rows, kind), take_turn, 32, {"host": 4, "account_id": 8}, DOWNLOADS)


QUEUES = {kind: _queue(kind) for kind in Source.Kind.values}
