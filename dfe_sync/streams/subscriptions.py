"""From a company's download switches to its place on the shared streams."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from accounts.alarms import raise_alarm, resolve_alarms
from accounts.models import Profile
from accounts.requests import storable
from accounts.statements import Select
from accounts.work.jobs import DOWNLOADS, Job
from dfe_sync.documents import importer
from dfe_sync.models import Origin, Piece, Service, Stream, Subscription
from dfe_sync.streams import access, gaps, passes, queue

RECHECK = timedelta(minutes=10)
PROOF_RETRY_SECONDS = (2, 10, 30, 120, 600)
# A change is stamped before it commits, and perhaps by another machine's clock.
LATE_COMMITS = timedelta(minutes=1)
BACKLOG_BATCH = 200
# The authority can refuse its own cursor for a moment, and leaving that cursor earns a 656.
REFUSALS_TO_DROP_A_CURSOR = 6
ALARM = "download_paused"

_looked_at: datetime | None = None
_last_changed = Select(lambda: Profile.objects.order_by("-updated_at").only("updated_at")[:1])


def notice_changes(since: datetime | None = None) -> None:
    """Have every subscription of a changed company looked at again."""
    subscriptions = Subscription.objects.filter(profile=OuterRef("pk"))
    profiles = Profile.objects.filter(
        Q(sync_nfe=True) | Q(sync_cte=True) | Q(sync_nfse=True) | Exists(subscriptions),
        ~Exists(subscriptions.filter(seen=OuterRef("updated_at"))),
    )
    if since:
        profiles = profiles.filter(updated_at__gte=since)
    switches = [f"sync_{service}" for service in Service.values]
    for pk, seen, *enabled in profiles.values_list("pk", "updated_at", *switches):
        with transaction.atomic():
            wanted = [service for service, on in zip(Service.values, enabled, strict=True) if on]
            rows = [Subscription(profile_id=pk, service=service, seen=seen) for service in wanted]
            Subscription.objects.bulk_create(rows, ignore_conflicts=True)
            Subscription.objects.filter(profile=pk).update(
                seen=seen, due_at=timezone.now(), lease_token=None, tries=0
            )


def attend(subscription: Subscription) -> None:
    profile, now = subscription.profile, timezone.now()
    if not access.wants(profile, subscription.service):
        # An account that is switched back on changes no profile, so those are looked at again.
        _leave(subscription, None if profile.company.account.active else now + RECHECK, "")
        resolve_alarms(subscription.pk, ALARM)
    elif obstacle := access.prove(profile, again=subscription.refused_certificate == profile.certificate_id):
        seconds = PROOF_RETRY_SECONDS[min(subscription.tries, len(PROOF_RETRY_SECONDS) - 1)]
        retry = timedelta(seconds=seconds) if obstacle.passing else RECHECK
        with transaction.atomic():
            _leave(subscription, obstacle.until or now + retry, obstacle.message)
            if not obstacle.passing:
                _report_pause(subscription, obstacle.message)
    else:
        _join(subscription)
        _give_backlog(subscription)


def refuse(stream: Stream, profile: Profile, message: str) -> None:
    """The authority refused this member's certificate. The others carry on."""
    refused = stream.subscriptions.filter(profile=profile)
    for subscription in refused:
        _report_pause(subscription, message)
    refused.update(
        stream=None,
        problem=storable(message, 1000),
        refused_certificate=profile.certificate_id,
        due_at=timezone.now() + RECHECK,
        lease_token=None,
    )


def report_refusal(stream: Stream, message: str) -> None:
    for subscription in stream.subscriptions.all():
        _report_pause(subscription, message)


def report_recovery(stream: Stream) -> None:
    for subscription in stream.subscriptions.all():
        resolve_alarms(subscription.pk, ALARM)


def _report_pause(subscription: Subscription, message: str) -> None:
    """Once, however often it is tried again."""
    profile, message = subscription.profile, storable(message, 1000)
    text = f"O download de {subscription.get_service_display()} de {profile.company.tax_id} parou: {message}"
    if raise_alarm(ALARM, subscription.pk, profile, text):
        queue.download_stopped.send(Stream, profile=profile, service=subscription.service, message=message)


@transaction.atomic
def _leave(subscription: Subscription, due_at: datetime | None, problem: str) -> None:
    stream = queue.lock(subscription.stream_id) if subscription.stream_id else None
    subscription.release(due_at, stream=None, problem=storable(problem, 1000), tries=subscription.tries + 1)
    if stream:
        queue.reschedule(stream)


@transaction.atomic
def _join(subscription: Subscription) -> None:
    """Under the stream's lock, so each page is either in the backlog or delivered to this company."""
    profile = subscription.profile
    stream = queue.lock(queue.stream_of(profile, subscription.service).pk)
    if subscription.stream_id != stream.pk:
        subscription.save_held(stream=stream, problem="", refused_certificate=None, backlog_nsu=0)
    if not stream.failures:  # otherwise only the next page shows that the fault is over
        resolve_alarms(subscription.pk, ALARM)
    changes: dict[str, object] = {}
    start = profile.starting_nsus.get(stream.service)
    disowned = stream.code == gaps.ABOVE_THE_HIGHEST and (
        not stream.started or stream.failures >= REFUSALS_TO_DROP_A_CURSOR
    )
    if disowned or (start and not stream.started):
        changes["cursor"] = int(start or 0)
    # This wait is Carimbo's own, and the company may just have mended the cause.
    if stream.wait == Stream.Wait.REFUSED and stream.answered_at:
        changes["not_before"] = stream.answered_at + queue.back_off(stream.failures - 1)
    queue.reschedule(stream, None, **changes)


def _give_backlog(subscription: Subscription) -> None:
    """One batch of what the stream downloaded for others."""
    if subscription.backlog_nsu is None:
        subscription.release(None)
        return
    profile, stream = subscription.profile, subscription.stream
    own = Piece.objects.filter(profile=profile, stream=stream, nsu=OuterRef("nsu"))
    missing = Piece.objects.filter(~Exists(own), stream=stream, nsu__gt=subscription.backlog_nsu)
    pieces = {piece.nsu: piece for piece in missing.order_by("nsu")[:BACKLOG_BATCH]}
    incoming = [
        importer.Incoming(
            bytes(piece.content),
            Origin.DISTRIBUTION,
            nsu=nsu,
            schema=piece.schema,
            stream=stream,
            error=piece.error,
        )
        for nsu, piece in pieces.items()
    ]
    importer.import_documents(profile, incoming)
    subscription.release(
        timezone.now() if incoming else None, backlog_nsu=incoming[-1].nsu if incoming else None
    )


def _look_around() -> None:
    global _looked_at
    now = timezone.now()
    since, latest = _looked_at and min(_looked_at, now) - LATE_COMMITS, _last_changed()
    if latest and (since is None or latest.updated_at >= since):
        notice_changes(since)
    _looked_at = now
    passes.keep_figures()


SUBSCRIPTIONS = Job(
    lambda: Subscription.objects.select_related("profile__company__account", "stream"),
    attend,
    threads=24,
    lanes={"profile_id": 1},
    queue=DOWNLOADS,
    before_poll=_look_around,
)
