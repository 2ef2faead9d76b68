"""Issuing a document under its reference, and listing a company's."""

from collections.abc import Callable
from functools import partial

from django.db import OperationalError, transaction
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.statements import Select
from issuance.dialects.acbr import answers
from issuance.dialects.acbr.counting import running_count
from issuance.dialects.acbr.documents import LIGHT, KindView
from issuance.dialects.acbr.envelopes import Envelope, collision
from issuance.dialects.acbr.inputs import CompanyQuery
from issuance.engine import dispatch
from issuance.engine.accepting import Accepted, accept, references, scope_of
from issuance.engine.refusals import ReferenceTaken
from issuance.layouts.drafts import Kind
from issuance.models import AcbrBatch, Attempt, Dialect, Document, Reference

WAIT_SECONDS = 5.0
DEADLOCK = "40P01"
# Each lost race settles at least one reference, and a batch has up to 51.
MOST_RACES = 60


_holder = Select(
    lambda value, account: LIGHT.filter(reference__value=value, profile__company__account=account)
)


def despite_races[Result](look_up_or_create: Callable[[], Result]) -> Result:
    """The loser of a race has rolled back; the next time, its look-up finds the winner."""
    for _ in range(MOST_RACES):
        try:
            return look_up_or_create()
        except ReferenceTaken:
            continue
        except OperationalError as error:
            # Batches that share references can wait for each other; PostgreSQL then rolls one back.
            if getattr(error.__cause__, "sqlstate", None) != DEADLOCK:
                raise
    return look_up_or_create()


class IssuingView(KindView):
    def holder(self, reference: str | None) -> Document | None:
        """The document of this reference, in either environment: references are unique in the account."""
        return _holder(reference, self.credential.account_id) if reference else None

    def check_repeat(self, envelope: Envelope, holder: Document | AcbrBatch) -> None:
        if not envelope.repeats(holder.kind, holder.profile, self.credential.environment):
            raise collision(f"{envelope.place}referencia")
        self.check_environment(holder.profile.environment)


class IssueView(IssuingView):
    def post(self, request: Request) -> Response:
        self.reference_value = str(self.body.get("referencia") or "")
        envelope = Envelope.open(self.body, self.kind)
        outcome = despite_races(lambda: self._find_or_accept(envelope))
        if not isinstance(outcome, Accepted):
            return Response(answers.describe_document(outcome))
        self.reference, self.standby = (
            outcome.document.reference,
            Response(answers.describe_document(outcome.document)),
        )
        seconds = dispatch.TILL_SECONDS if self.kind == Kind.NFCE else WAIT_SECONDS
        with dispatch.outcome(outcome, seconds) as document:
            return self.traced(Response(answers.describe_document(document)))

    def _find_or_accept(self, envelope: Envelope) -> Document | Accepted:
        if holder := self.holder(envelope.reference):
            self.reference = holder.reference
            self.check_repeat(envelope, holder)
            return holder
        profile = self.profile(*envelope.address())
        draft = envelope.ready_draft(profile)
        with transaction.atomic():
            return accept(profile, Dialect.ACBR, envelope.reference, draft)


class ListQuery(CompanyQuery):
    referencia = serializers.CharField(required=False, trim_whitespace=False)
    chave = serializers.CharField(required=False)
    serie = serializers.IntegerField(required=False, min_value=0, max_value=99_999)


class ListView(KindView):
    def get(self, request: Request) -> Response:
        query = self.query(ListQuery)
        profile = self.profile(query["cpf_cnpj"], query["ambiente"], even_inactive=True)
        rows = references().filter(profile=profile, kind=self.kind, dialect=Dialect.ACBR)
        if "referencia" in query:
            rows = rows.filter(value=query["referencia"], scope=scope_of(Dialect.ACBR, profile))
        if "chave" in query:
            # Any attempt's key, so that the one which a caller saw before a contingency still finds the sale.
            rows = rows.filter(document__in=Attempt.objects.filter(key=query["chave"]).values("document"))
        if "serie" in query:
            # The counters know an unused series; the list itself would be read to its end to learn that.
            used = profile.counters.filter(
                kind=self.kind, series=query["serie"], numbers__isnull=False
            ).exists()
            rows = rows.filter(document__attempt__series=query["serie"]) if used else rows.none()

        def describe(chosen: list[Reference]) -> list[answers.Json]:
            for reference in chosen:
                reference.document.reference, reference.document.profile = reference, profile
            return answers.describe_documents([reference.document for reference in chosen])

        if query.keys() & {"referencia", "chave", "serie"}:
            return self.page_of(rows.order_by("-pk"), describe)
        whole_list = f"{profile.company_id}:{profile.environment}:{self.kind}"
        return self.page_of(rows.order_by("-pk"), describe, partial(running_count, whole_list))


class NotesView(IssueView, ListView):
    pass
