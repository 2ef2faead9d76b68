"""The files that `paths` names, served to whoever has the path."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.utils.crypto import constant_time_compare
from rest_framework.request import Request

from accounts.credentials import usable_credentials
from accounts.models import Credential, Environment, Logo, Profile
from issuance.dialects.browsing.visits import SESSION_CREDENTIAL, Visit
from issuance.dialects.focus import errors, paths
from issuance.dialects.focus.views import FocusView
from issuance.dialects.views import file_response
from issuance.engine import files
from issuance.models import Attempt, Document, Event, Outcome, Voiding
from issuance.models.events import CANCELLATIONS, CORRECTION_LETTER


def no_such_file() -> errors.FocusError:
    return errors.not_found("Arquivo não encontrado")


class FileView(FocusView):
    def authenticate(self, request: Request) -> None:
        """The secret is in the path."""

    def serves_browser(self, request: Request) -> bool:
        return False

    def named_profiles(self) -> QuerySet[Profile]:
        """The companies that the path may mean, while they may use the installation."""
        return Profile.objects.filter(
            company__tax_id=self.kwargs["tax_id"],
            environment=Environment.HOMOLOGATION if self.kwargs.get("test") else Environment.PRODUCTION,
            active=True,
            company__account__active=True,
        )

    def granted_profile(self, subject: str) -> Profile:
        token = self.kwargs["token"]
        for credential in self._grantors(token.rpartition("-")[0]):
            for profile in self.named_profiles().filter(company__account=credential.account_id):
                if constant_time_compare(paths.grant(credential, profile, subject), token):
                    return profile
        raise no_such_file()

    def _grantors(self, credential_id: str) -> Iterable[Credential]:
        """A path that the browsable API gave opens only to the person who was given it."""
        if credential_id == str(SESSION_CREDENTIAL) and (visit := Visit.of(self.request._request)):
            return [visit.credential(Credential.Kind.FOCUS)]
        return usable_credentials().filter(pk=credential_id or 0)

    def unlocked[Owner: (Document, Voiding)](self, candidates: Iterable[Owner]) -> Owner:
        for candidate in candidates:
            if constant_time_compare(candidate.file_token, self.kwargs["token"]):
                return candidate
        raise no_such_file()

    def file(self, content: bytes | None, content_type: str = "application/xml") -> HttpResponse:
        if content is None:
            raise no_such_file()
        response = file_response(content, content_type, self.request.path.rpartition("/")[2])
        response["Referrer-Policy"] = "no-referrer"
        response["X-Robots-Tag"] = "noindex"
        response.xframe_options_exempt = True  # tills print from a frame
        return response

    def attempt(self) -> Attempt:
        """A corrected offline note has several attempts under one key: the current one counts."""
        found = Attempt.objects.filter(profile__in=self.named_profiles(), key=self.kwargs["key"]).order_by(
            "-pk"
        )
        attempts = list(found.select_related("document__profile__company").defer("source"))
        document = self.unlocked(each.document for each in attempts)
        own = [each for each in attempts if each.document_id == document.pk]
        return next((each for each in own if each.pk == document.attempt_id), own[0])

    def event(self) -> Event:
        sequence = self.kwargs.get("sequence")
        which = Q(type=CORRECTION_LETTER, sequence=sequence) if sequence else Q(type__in=CANCELLATIONS)
        event = self.attempt().events.filter(which, state=Outcome.REGISTERED).first()
        if event is None:
            raise no_such_file()
        return event


class NoteXml(FileView):
    def get(self, request: Request, **path: str) -> HttpResponse:
        return self.file(files.note_xml(self.attempt()))


class EventXml(FileView):
    def get(self, request: Request, **path: str) -> HttpResponse:
        return self.file(files.event_xml(self.event()))


class VoidingXml(FileView):
    def get(self, request: Request, first: str, last: str, **path: str) -> HttpResponse:
        found = Voiding.objects.filter(counter__profile__in=self.named_profiles(), first=first, last=last)
        return self.file(files.voiding_xml(self.unlocked(found)))


class LogoFile(FileView):
    def get(self, request: Request, **path: str) -> HttpResponse:
        logo = Logo.objects.filter(profile=self.granted_profile(paths.LOGO)).first()
        if logo is None:
            raise no_such_file()
        return self.file(bytes(logo.content), logo.content_type)
