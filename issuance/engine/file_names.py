"""The names that accountants' programs expect of each XML file."""

from issuance.layouts.drafts import Kind
from issuance.models import Attempt, Event, Voiding
from issuance.models.base import MODELS


def of_note(attempt: Attempt) -> str:
    return f"NFS{attempt.key}-nfse.xml" if attempt.kind == Kind.NFSE else f"{attempt.key}-nfe.xml"


def of_event(event: Event) -> str:
    prefix = "NFS" if event.kind == Kind.NFSE else ""
    return f"{prefix}{event.key}-{'can' if event.cancels else f'cce-{event.sequence:02}'}.xml"


def of_voiding(voiding: Voiding) -> str:
    counter = voiding.counter
    series = f"{voiding.year % 100:02}{counter.tax_id}{MODELS[voiding.kind]}{counter.series:03}"
    return f"{series}{voiding.first:09}{voiding.last:09}-inu.xml"
