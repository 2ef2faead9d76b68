"""A period's issued and received XML, as one ZIP for the accountant."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from rest_framework import serializers
from rest_framework.request import Request

from accounts.models import Profile
from dfe_sync.dialects.files import name_of
from dfe_sync.dialects.native.listing import midnight
from dfe_sync.documents.merging import events_of
from dfe_sync.models import Form, Piece, Received, Trust
from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.native.invoice_queries import Day
from issuance.dialects.native.serializers import StrictSerializer
from issuance.dialects.native.views import NativeView
from issuance.engine import archives
from issuance.engine.archives import Entry
from issuance.models import Attempt


class ArchiveQuery(StrictSerializer):
    empresa_id = serializers.CharField()
    emitida_de = Day()
    emitida_ate = Day()


class Archive(NativeView):
    def get(self, request: Request) -> StreamingHttpResponse:
        """Um ZIP com o XML das notas emitidas e recebidas no período, e dos seus eventos."""
        query = ArchiveQuery.read(request.query_params.dict())
        profile, first, last = (
            self.profile_for(query["empresa_id"]),
            query["emitida_de"],
            query["emitida_ate"],
        )
        if last < first:
            raise InvalidInput([FieldError("emitida_ate", "conflict", "não pode ser anterior a emitida_de")])
        period = midnight(profile, first), midnight(profile, last + timedelta(days=1))
        issued = ((f"emitidas/{name}", xml) for name, xml in archives.issued_xml(profile, *period))
        name = f"{profile.company.tax_id}-{first}-{last}.zip"
        return StreamingHttpResponse(
            archives.zip_stream(chain(issued, received_xml(profile, *period))),
            content_type="application/zip",
            headers={
                "Content-Disposition": content_disposition_header(True, name) or "",
                "Cache-Control": "private",
            },
        )


def received_xml(profile: Profile, start: datetime, end: datetime) -> Iterator[Entry]:
    """Each note's best copy and its events. What Carimbo itself issued is in the archive already."""
    records = Received.objects.filter(profile=profile).exclude(trust=Trust.REFUTED)
    needed: QuerySet[Any] = records.only(
        "key", "kind", "issued_at", "piece", "roles", "origin", "issuer_tax_id"
    )
    pages: Iterator[list[Any]] = archives.in_pages(needed, start, end)
    for page in pages:
        own = [record.key for record in page if record.issuer_tax_id == profile.company.tax_id]
        issued_here = set(
            Attempt.objects.filter(profile=profile, key__in=own)
            .exclude(protocol="")
            .values_list("key", flat=True)
        )
        pieces = defaultdict(list)
        for piece in Piece.objects.filter(
            profile=profile, key__in={record.key for record in page} - issued_here
        ):
            pieces[piece.key].append(piece)
        for record in page:
            copies = [piece for piece in pieces[record.key] if piece.pk == record.piece_id]
            for piece in (*copies, *events_of(pieces[record.key])):
                yield f"{_folder(profile, record, piece)}/{name_of(piece, record.kind)}", bytes(piece.content)


def _folder(profile: Profile, record: Received, piece: Piece) -> str:
    """What should not be booked as it stands is kept apart."""
    if not piece.confirmed:
        return "nao-confirmadas"
    if piece.form in (Form.SUMMARY, Form.EVENT_SUMMARY):
        return "resumos"
    if record.issuer_tax_id == profile.company.tax_id:
        return "emitidas"
    return "recebidas" if record.roles else "de-terceiros"
