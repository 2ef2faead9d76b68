"""Turns changes to received documents into each dialect's webhooks, inside the transaction that made them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from accounts.models import Profile
from accounts.outbox.webhooks import Notice, publish, publish_many
from dfe_sync.dialects.focus import presenters as focus
from dfe_sync.dialects.native import presenters as native
from dfe_sync.dialects.native.lookups import present_result
from dfe_sync.lookups.by_key import Result
from dfe_sync.models import Received, Service


def focus_notice(record: Received) -> Notice:
    return Notice(focus.HOOKS[record.kind], record.pk, partial(focus.present, record))


def documents_changed(profile: Profile, new: list[Received], changed: list[Received], **signal: Any) -> None:
    def notices() -> Iterator[
        Notice
    ]:  # a generator, so that nothing is read unless the company has an endpoint
        for event, records in (("recebida.nova", new), ("recebida.alterada", changed)):
            for record in records:
                yield Notice(event, record.pk, partial(native.present, record, profile.company.public_id))
        for kind in {record.kind for record in (*new, *changed)} & focus.HOOKS.keys():
            shown = focus.collection(profile, kind).filter(pk__in=[record.pk for record in (*new, *changed)])
            yield from map(focus_notice, shown.order_by("version"))

    publish_many(profile, notices())


def lookup_finished(profile: Profile, result: Result, **signal: Any) -> None:
    publish(profile, "consulta.concluida", result.key, lambda: present_result(result, profile))


def download_stopped(profile: Profile, service: str, message: str, **signal: Any) -> None:
    if service == Service.NFE:
        body = {"cnpj": profile.company.tax_id, "mensagem": message}
        publish(profile, "nfe_recebida_falha_consulta", profile.pk, lambda: body)
