"""Where files are served. Focus's clients fetch them with no token, so each folder has a secret in its name."""

from datetime import datetime

from django.utils.crypto import salted_hmac

from accounts.models import Credential, Profile
from issuance.engine import file_names
from issuance.layouts.drafts import Kind
from issuance.layouts.times import zone_of
from issuance.models import Attempt, Document, Event, Voiding

LOGO = "logo"


def folder(profile: Profile, token: str, month: datetime) -> str:
    root, company = "arquivos" if profile.production else "arquivos_development", profile.company
    return f"/{root}/{company.tax_id}_{token}/{month.astimezone(zone_of(company.state)):%Y%m}"


def grant(credential: Credential, profile: Profile, subject: str) -> str:
    """The secret for a file that belongs to no document. It ends when the token that asked for it is revoked."""
    proof = salted_hmac(__name__, f"{credential.secret_hash}:{profile.pk}:{subject}", algorithm="sha256")
    return f"{credential.pk}-{proof.hexdigest()[:32]}"


class DocumentPaths:
    def __init__(self, document: Document) -> None:
        self.kind = document.kind
        self.folder = folder(document.profile, document.file_token, document.issued_at)
        self.xml_folder = f"{self.folder}/{'XMLsNFSe' if self.kind == Kind.NFSE else 'XMLs'}"

    def xml(self, attempt: Attempt) -> str:
        return f"{self.xml_folder}/{file_names.of_note(attempt)}"

    def printout(self, attempt: Attempt) -> str:
        if self.kind == Kind.NFSE:
            return f"{self.folder}/DANFSEs/NFS{attempt.key}.pdf"
        return f"{self.folder}/DANFEs/{attempt.key}.{'html' if self.kind == Kind.NFCE else 'pdf'}"

    def event_xml(self, event: Event) -> str:
        return f"{self.xml_folder}/{file_names.of_event(event)}"

    def letter_pdf(self, event: Event) -> str:
        return f"{self.folder}/DANFEs/{event.key}-cce-{event.sequence:02}.pdf"


def voiding_xml(voiding: Voiding) -> str:
    return f"{folder(voiding.profile, voiding.file_token, voiding.created_at)}/XMLs/{file_names.of_voiding(voiding)}"


def logo(credential: Credential, profile: Profile) -> str:
    return f"{folder(profile, grant(credential, profile, LOGO), profile.company.created_at)}/{LOGO}"
