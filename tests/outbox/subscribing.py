from django.db import transaction

from accounts.outbox.webhooks import publish
from tests.native.client import Native, answered


def subscribe(member, receiver, environment=None, **fields):
    return answered(Native(member, environment).post("/v1/webhooks", {"url": receiver.url, **fields}), 201)


def announce(member, event="lote.concluido"):
    with transaction.atomic():
        return publish(member.profile, event, "subject-1", lambda: {"nome": "Ação"})
