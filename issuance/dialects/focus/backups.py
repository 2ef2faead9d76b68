"""Each month's XML and DANFEs, as ZIP files made on request."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Profile
from issuance.dialects.focus import paths
from issuance.dialects.focus.files import FileView
from issuance.dialects.focus.views import FocusView
from issuance.engine import archives
from issuance.layouts.drafts import Kind
from issuance.layouts.times import zone_of
from issuance.models import Document, Voiding


def months(profile: Profile, rows: QuerySet[Document] | QuerySet[Voiding], field: str) -> Iterator[datetime]:
    """Newest first. One probe of the index a month, however many notes each has."""
    zone, before = zone_of(profile.company.state), datetime.max.replace(tzinfo=UTC) - timedelta(days=1)
    moments = rows.order_by(f"-{field}").values_list(field, flat=True)
    while latest := moments.filter(**{f"{field}__lt": before}).first():
        local = latest.astimezone(zone)
        before = datetime(local.year, local.month, 1, tzinfo=zone)
        yield before


class BackupList(FocusView):
    def get(self, request: Request, tax_id: str) -> Response:
        self.check_issuer(tax_id, status=403)
        profile, backups = self.profile, []
        with_notes = months(profile, archives.existing_documents(profile, Kind), "issued_at")
        with_voidings = months(profile, archives.registered_voidings(profile, Kind), "received_at")
        for month in sorted({*with_notes, *with_voidings}):
            folder = paths.folder(profile, paths.grant(self.credential, profile, f"{month:%Y%m}"), month)
            backups.append(
                {"mes": f"{month:%Y%m}", "danfes": f"{folder}/DANFEs.zip", "xmls": f"{folder}/XMLs.zip"}
            )
        return Response({"backups": backups})


class Backup(FileView):
    def get(self, request: Request, month: str, content: str, **path: str) -> StreamingHttpResponse:
        profile = self.granted_profile(month)
        start = datetime(int(month[:4]), int(month[4:]), 1, tzinfo=zone_of(profile.company.state))
        end = (start + timedelta(days=31)).replace(day=1)
        entries = (archives.issued_xml if content == "XMLs" else archives.issued_danfes)(profile, start, end)
        name = f"{profile.company.tax_id}-{month}-{content}.zip"
        headers = {
            "Content-Disposition": content_disposition_header(True, name) or "",
            "Cache-Control": "private",
        }
        return StreamingHttpResponse(
            archives.zip_stream(entries), content_type="application/zip", headers=headers
        )
