"""Pages made on demand from stored XML. A failure is a PrintError, and changes no fiscal record.

`options` are those of `printing.Options`. The company's logo is used unless they say `logo=None`.
"""

import hashlib
from collections.abc import Callable
from dataclasses import astuple
from datetime import timedelta
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from django.utils import timezone

from accounts.models import Logo, Profile
from issuance.engine import files
from issuance.layouts import printing
from issuance.layouts.drafts import Kind
from issuance.layouts.printing import Options, PrintError
from issuance.models import Attempt, Document, Event, Printout, Status, Voiding
from issuance.models.events import CORRECTION_LETTER

KEPT_FOR = timedelta(days=7)


def document_pdf(document: Document, attempt: Attempt | None = None, **options: Any) -> bytes:
    """The DANFE, receipt or DANFSe of the current attempt, or of the earlier one given."""
    xml, chosen = _note(document, attempt or document.attempt, options)
    return cached(printing.danfse if document.kind == Kind.NFSE else printing.danfe, xml, chosen)


def receipt_html(document: Document, attempt: Attempt | None = None, **options: Any) -> str:
    return printing.receipt_html(*_note(document, attempt or document.attempt, options))


def event_pdf(event: Event, **options: Any) -> bytes:
    xml = _required(files.event_xml(event), "O evento não foi registrado")
    render = printing.correction_letter if event.type == CORRECTION_LETTER else printing.event_receipt
    note = files.note_xml(event.attempt) if event.attempt else None
    return cached(render, xml, note, _with_logo(event.profile_id, options))


def voiding_pdf(voiding: Voiding, **options: Any) -> bytes:
    xml = _required(files.voiding_xml(voiding), "A inutilização não foi registrada")
    return cached(printing.event_receipt, xml, None, _with_logo(voiding.profile_id, options))


def preview_pdf(profile: Profile, xml: bytes, **options: Any) -> bytes:
    """From an unsigned NF-e or NFC-e. Nothing is kept."""
    return printing.danfe(xml, _with_logo(profile.pk, options))


def cached(render: Callable[..., bytes], *arguments: bytes | Options | None) -> bytes:
    """What a function of `printing` makes of these arguments. Only the same arguments find it again."""
    digest = hashlib.sha256(_renderer_version() + render.__name__.encode())
    for argument in arguments:
        for part in astuple(argument) if isinstance(argument, Options) else [argument]:
            digest.update(hashlib.sha256(part if isinstance(part, bytes) else ascii(part).encode()).digest())
    key = digest.hexdigest()
    for content in Printout.objects.filter(pk=key).values_list("content", flat=True):
        return bytes(content)
    pdf = render(*arguments)
    Printout.objects.bulk_create([Printout(key=key, content=pdf)], ignore_conflicts=True)
    return pdf


def forget_old_printouts() -> None:
    Printout.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()


@cache
def _renderer_version() -> bytes:
    """An upgrade that draws pages differently must not be answered with the old ones."""
    code = b"".join(path.read_bytes() for path in sorted(Path(printing.__file__).parent.glob("*.py")))
    return hashlib.sha256(code + version("brazilfiscalreport").encode()).digest()


def _note(document: Document, attempt: Attempt, options: dict[str, Any]) -> tuple[bytes, Options]:
    xml = _required(files.note_xml(attempt), "A nota não foi autorizada")
    marks = {
        "cancelled": attempt.state == Attempt.State.CANCELLED,
        "substituted": document.status == Status.SUBSTITUTED,
    }
    return xml, _with_logo(document.profile_id, options | marks)


def _with_logo(profile_id: int, options: dict[str, Any]) -> Options:
    if "logo" in options:
        return Options(**options)
    logo = Logo.objects.filter(profile=profile_id).values_list("content", flat=True).first()
    return Options(logo=bytes(logo) if logo else None, **options)


def _required(xml: bytes | None, otherwise: str) -> bytes:
    if xml is None:
        raise PrintError(f"{otherwise}: não há o que imprimir.")
    return xml
