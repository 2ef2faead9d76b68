"""Where files are served. Focus's clients fetch them with no token, so each folder has a secret in its name."""

from datetime import datetime

from accounts.models import Profile
from issuance.layouts.drafts import Kind
from issuance.layouts.times import zone_of
from issuance.models import Attempt, Document, Event, Voiding
from issuance.models.base import MODELS


def folder(profile: Profile, token: str, month: datetime) -> str:
    root, company = "arquivos" if profile.production else "arquivos_development", profile.company
    return f"/{root}/{company.tax_id}_{token}/{month.astimezone(zone_of(company.state)):%Y%m}"


class DocumentPaths:
    def __init__(self, document: Document) -> None:
        self.kind = document.kind
        self.folder = folder(document.profile, document.file_token, document.issued_at)

    def xml(self, attempt: Attempt) -> str:
        if self.kind == Kind.NFSE:
            return f"{self.folder}/XMLsNFSe/NFS{attempt.key}-nfse.xml"
        return f"{self.folder}/XMLs/{attempt.key}-nfe.xml"

    def printout(self, attempt: Attempt) -> str:
        if self.kind == Kind.NFSE:
            return f"{self.folder}/DANFSEs/NFS{attempt.key}.pdf"
        return f"{self.folder}/DANFEs/{attempt.key}.{'html' if self.kind == Kind.NFCE else 'pdf'}"

    def event_xml(self, event: Event) -> str:
        if self.kind == Kind.NFSE:
            return f"{self.folder}/XMLsNFSe/NFS{event.key}-can.xml"
        return f"{self.folder}/XMLs/{event.key}-{'can' if event.cancels else f'cce-{event.sequence:02}'}.xml"

    def letter_pdf(self, event: Event) -> str:
        return f"{self.folder}/DANFEs/{event.key}-cce-{event.sequence:02}.pdf"


def voiding_xml(voiding: Voiding) -> str:
    counter = voiding.counter
    series = f"{voiding.year % 100:02}{counter.tax_id}{MODELS[voiding.kind]}{counter.series:03}"
    name = f"{series}{voiding.first:09}{voiding.last:09}-inu.xml"
    return f"{folder(voiding.profile, voiding.file_token, voiding.created_at)}/XMLs/{name}"
