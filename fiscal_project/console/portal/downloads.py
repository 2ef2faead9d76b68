"""Files for the browser to save. None is shown inline, since a sender's XML could carry a script."""

from collections.abc import Iterable

from django.http import HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from issuance.engine.archives import Entry, zip_stream


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": content_disposition_header(True, name) or ""}


def download(content: bytes, content_type: str, name: str) -> HttpResponse:
    return HttpResponse(content, content_type, headers=_saved_as(name))


def download_zip(entries: Iterable[Entry], name: str) -> StreamingHttpResponse:
    return StreamingHttpResponse(zip_stream(entries), content_type="application/zip", headers=_saved_as(name))
