"""Lotes: up to 50 documents of one company, accepted all together or not at all."""

import time
from dataclasses import replace
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Profile
from accounts.requests import request_id
from issuance.dialects.acbr import answers, issuing
from issuance.dialects.acbr.documents import LIGHT, KindView
from issuance.dialects.acbr.envelopes import Envelope
from issuance.dialects.acbr.errors import bad_field, not_found
from issuance.dialects.acbr.inputs import CompanyQuery, EnvironmentField, Input, validated
from issuance.dialects.errors import FieldError, InvalidInput
from issuance.engine import dispatch
from issuance.engine.accepting import Accepted, accept
from issuance.engine.refusals import ReferenceTaken
from issuance.layouts.drafts import Draft, Kind
from issuance.models import AcbrBatch, Dialect, Document, HistoryEntry, Status

PREFIX = "lot"
MOST_DOCUMENTS = 50


class BatchInput(Input):
    ambiente = EnvironmentField()
    referencia = serializers.CharField(required=False)
    documentos = serializers.ListField(child=serializers.DictField(), min_length=1, max_length=MOST_DOCUMENTS)


class NoteBatchInput(BatchInput):
    id_lote = serializers.CharField(max_length=60)


class ServiceBatchInput(BatchInput):
    provedor = serializers.ChoiceField(["padrao", "nacional"], required=False, allow_blank=True)


class BatchQuery(CompanyQuery):
    referencia = serializers.CharField(required=False, trim_whitespace=False)


def _batches() -> QuerySet[AcbrBatch]:
    return AcbrBatch.objects.select_related("profile__company")


def _named(reference: str) -> QuerySet[AcbrBatch]:
    """Repeats the unique index's condition, so that the look-up can use it."""
    return _batches().filter(reference=reference).exclude(reference="")


def _documents_of(batches: list[AcbrBatch]) -> list[Document]:
    return list(LIGHT.filter(pk__in={each for batch in batches for each in batch.document_ids}))


def _describe(batches: list[AcbrBatch], documents: list[Document]) -> list[answers.Json]:
    described = dict(
        zip((each.pk.hex for each in documents), answers.describe_documents(documents), strict=True)
    )
    pending = {each.pk.hex for each in documents if each.status == Status.PENDING}

    def describe(batch: AcbrBatch) -> answers.Json:
        waiting, members = ("fila_envio", "notas") if batch.kind == Kind.NFSE else ("pendente", "documentos")
        return {
            "id": f"{PREFIX}_{batch.pk.hex}",
            "created_at": answers.timestamp(batch.created_at),
            "status": waiting if pending.intersection(batch.document_ids) else "processado",
            "ambiente": answers.ambiente(batch.profile.environment),
            "referencia": batch.reference or None,
            **answers.present(id_lote=batch.label),
            members: [described[each] for each in batch.document_ids],
        }

    return [describe(batch) for batch in batches]


class BatchIssueView(issuing.IssuingView):
    def post(self, request: Request) -> Response:
        self.reference_value = str(self.body.get("referencia") or "")
        # The company of a batch is that of its first document.
        listed = self.body.get("documentos")
        first = listed[0] if isinstance(listed, list) and listed and isinstance(listed[0], dict) else {}
        heading = {name: self.body.get(name) for name in ("referencia", "ambiente")}
        whole = Envelope.open(first | heading, self.kind)

        batch, accepted = issuing.despite_races(lambda: self._find_or_accept(whole))
        deadline = time.monotonic() + issuing.WAIT_SECONDS
        for document in [dispatch.send(each) for each in accepted]:
            dispatch.await_document(document, deadline - time.monotonic())
        documents = _documents_of([batch])
        self._record_request(batch, documents)
        return Response(_describe([batch], documents)[0])

    def _find_or_accept(self, whole: Envelope) -> tuple[AcbrBatch, list[Accepted]]:
        if whole.reference:
            for batch in _named(whole.reference).filter(account=self.credential.account_id):
                self.check_repeat(whole, batch)
                return batch, []
        values = validated(ServiceBatchInput if self.kind == Kind.NFSE else NoteBatchInput, self.body)
        profile = self.profile(*replace(whole, place="documentos[0].").address())
        envelopes = self._envelopes(values["documentos"], profile)
        holders = self._repeats(envelopes)
        drafts = _drafts([each for each in envelopes if each.reference not in holders], profile)
        with transaction.atomic():
            batch = self._new_batch(profile, whole.reference or "", values.get("id_lote", ""))
            accepted = []
            for envelope in envelopes:
                document = holders.get(envelope.reference or "")
                if document is None:
                    draft = drafts[envelope.place]
                    accepted.append(accept(profile, Dialect.ACBR, envelope.reference, draft, urgent=False))
                    document = accepted[-1].document
                batch.document_ids.append(document.pk.hex)
            batch.save(update_fields=["document_ids"])
        return batch, accepted

    def _envelopes(self, bodies: list[dict[str, Any]], profile: Profile) -> list[Envelope]:
        envelopes: list[Envelope] = []
        for index, body in enumerate(bodies):
            envelope = Envelope.open(body, self.kind, place := f"documentos[{index}].")
            if envelope.environment not in (None, profile.environment):
                raise bad_field(f"{place}ambiente", "deve ser igual ao do lote")
            envelope = replace(envelope, environment=profile.environment)
            if envelope.address()[0] != profile.company.tax_id:
                raise bad_field(place[:-1], "é de outra empresa: um lote tem um só emitente")
            if envelope.reference and any(each.reference == envelope.reference for each in envelopes):
                raise bad_field(f"{place}referencia", "repete a de outro documento do lote")
            envelopes.append(envelope)
        return envelopes

    def _repeats(self, envelopes: list[Envelope]) -> dict[str, Document]:
        holders = {}
        for envelope in envelopes:
            if holder := self.holder(envelope.reference):
                holders[holder.reference.value] = holder
                self.reference = holder.reference  # a collision goes into its history
                self.check_repeat(envelope, holder)
        self.reference = None
        return holders

    def _new_batch(self, profile: Profile, reference: str, label: str) -> AcbrBatch:
        try:
            return AcbrBatch.objects.create(
                account_id=self.credential.account_id,
                profile=profile,
                kind=self.kind,
                reference=reference,
                label=label,
                document_ids=[],
            )
        except IntegrityError:
            raise ReferenceTaken from None

    def _record_request(self, batch: AcbrBatch, documents: list[Document]) -> None:
        detail = {"method": "POST", "path": self.request.path, "status": 200, "batch": batch.pk.hex}
        HistoryEntry.objects.bulk_create(
            HistoryEntry(reference=each.reference, what="request", detail=detail, request_id=request_id.get())
            for each in documents
        )


def _drafts(envelopes: list[Envelope], profile: Profile) -> dict[str, Draft]:
    """By place. Raises InvalidInput with the faults of every document."""
    drafts, errors = {}, []
    for envelope in envelopes:
        try:
            drafts[envelope.place] = envelope.ready_draft(profile)
        except InvalidInput as invalid:
            errors += [
                replace(error, field=envelope.place + error.field)
                if error.field
                else FieldError(None, error.code, f"{envelope.place[:-1]}: {error.message}")
                for error in invalid.errors
            ]
    if errors:
        raise InvalidInput(errors)
    return drafts


class BatchListView(KindView):
    def get(self, request: Request) -> Response:
        query = self.query(BatchQuery)
        profile = self.profile(query["cpf_cnpj"], query["ambiente"], even_inactive=True)
        rows = _named(query["referencia"]) if "referencia" in query else _batches()
        rows = rows.filter(profile=profile, kind=self.kind).order_by("-pk")
        return self.page_of(rows, lambda batches: _describe(batches, _documents_of(batches)))


class BatchesView(BatchIssueView, BatchListView):
    pass


class BatchView(KindView):
    def get(self, request: Request, id: str) -> Response:
        if batch := self.find(_batches(), id, PREFIX):
            return Response(_describe([batch], _documents_of([batch]))[0])
        raise not_found("Lote", "Nenhum lote tem este id.")
