"""A period's issued XML, and ZIP files that are sent while they are being written."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from accounts.database import release_connection
from accounts.models import Profile
from issuance.engine import file_names, files, printouts
from issuance.layouts.drafts import Kind
from issuance.layouts.printing import PrintError
from issuance.models import Attempt, Document, Event, Outcome, Status, Voiding
from issuance.models.documents import ISSUED

Entry = tuple[str, bytes]  # a file's name and content

PAGE = 100
# A note exists: at the authority, or in a customer's hands.
EXISTING = (*ISSUED, Status.OFFLINE, Status.OFFLINE_REJECTED)


def existing_documents(profile: Profile, kinds: Iterable[str]) -> QuerySet[Document]:
    return Document.objects.filter(profile=profile, kind__in=list(kinds), status__in=EXISTING)


def in_pages(documents: QuerySet[Document], start: datetime, end: datetime) -> Iterator[list[Document]]:
    """Those issued from `start` until just before `end`. No cursor stays open while a slow client reads."""
    rest = documents = documents.filter(issued_at__gte=start, issued_at__lt=end).order_by("issued_at", "pk")
    while page := list(rest[:PAGE]):
        yield page
        last = page[-1]
        rest = documents.filter(issued_at__gte=last.issued_at).exclude(
            issued_at=last.issued_at, pk__lte=last.pk
        )


def issued_xml(
    profile: Profile, start: datetime, end: datetime, kinds: Iterable[str] = tuple(Kind)
) -> Iterator[Entry]:
    """The period's notes, each with its events and any twin that contingency left, then its voidings."""
    kinds = list(kinds)
    documents = Document.objects.filter(profile=profile, kind__in=kinds).only(
        "issued_at", "attempt", "status"
    )
    for page in in_pages(documents, start, end):
        current = [document.attempt_id for document in page if document.status in EXISTING]
        attempts = Attempt.objects.filter(Q(pk__in=current) | ~Q(protocol=""), document__in=page)
        for attempt in attempts.defer("source").order_by("pk"):
            if xml := files.note_xml(attempt):
                yield file_names.of_note(attempt), xml
        for event in Event.objects.filter(document__in=page, state=Outcome.REGISTERED).order_by("pk"):
            if xml := files.event_xml(event):
                yield file_names.of_event(event), xml
    voidings = registered_voidings(profile, kinds).filter(received_at__gte=start, received_at__lt=end)
    for pk in list(voidings.order_by("pk").values_list("pk", flat=True)):
        voiding = voidings.select_related("counter").get(pk=pk)
        if xml := files.voiding_xml(voiding):
            yield file_names.of_voiding(voiding), xml


def issued_danfes(profile: Profile, start: datetime, end: datetime) -> Iterator[Entry]:
    """A note that cannot be printed leaves a text that says why, and does not cut the archive short."""
    for page in in_pages(existing_documents(profile, [Kind.NFE]).select_related("attempt"), start, end):
        for document in page:
            try:
                yield f"{document.attempt.key}.pdf", printouts.document_pdf(document)
            except PrintError as error:
                yield f"{document.attempt.key}-erro.txt", str(error).encode()


def registered_voidings(profile: Profile, kinds: Iterable[str]) -> QuerySet[Voiding]:
    return Voiding.objects.filter(
        counter__profile=profile, realm=profile.realm, kind__in=list(kinds), state=Outcome.REGISTERED
    )


class _Pipe(io.RawIOBase):
    """Cannot seek, which makes zipfile write each entry once and for all."""

    def __init__(self) -> None:
        self.content = bytearray()

    def write(self, data: Any) -> int:
        self.content += data
        return len(data)

    def drain(self) -> bytes:
        chunk, self.content = bytes(self.content), bytearray()
        return chunk


def zip_stream(entries: Iterable[Entry], chunk_bytes: int = 256 * 1024) -> Iterator[bytes]:
    """Holds one chunk and the list of names, however large the archive."""
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries:
            archive.writestr(name, content)
            if len(pipe.content) >= chunk_bytes:
                release_connection()
                yield pipe.drain()
    yield pipe.drain()
