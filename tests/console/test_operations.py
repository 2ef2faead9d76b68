import json

import pytest

from accounts.admin.display import admin_url
from accounts.alarms import raise_alarm
from accounts.models import Account, Alarm, AuditEntry, Delivery, Endpoint, Invitation, Mail
from accounts.work.jobs import run_until_idle
from dfe_sync.models import Stream
from fiscal_project.console.groups import OPERATOR
from issuance.models import Document, Event, Exchange, Reference
from tests.console.staff import signed_in, text_of
from tests.engine.issuing import accept, current, deliver_behind_its_back, issue
from tests.native.client import Native, answered, invoice

REASON = {"justification": "Cliente desistiu da compra"}


@pytest.fixture
def operator(database):
    return signed_in(OPERATOR)


def do(operator, row, name, **form):
    return text_of(operator.post(admin_url(row, "operate", row.pk, name), form, follow=True))


def audited():
    return list(AuditEntry.objects.order_by("pk").values_list("action", flat=True))


def test_cancelling_asks_first_needs_a_reason_and_is_audited(shop, authority, operator):
    reference = issue(shop).reference

    assert "cannot be undone" in text_of(
        operator.get(admin_url(reference, "operate", reference.pk, "cancel_document"))
    )
    assert "at least 15 characters" in do(operator, reference, "cancel_document", justification="short")
    assert "U+1F600" in do(
        operator, reference, "cancel_document", justification="Cliente desistiu da compra 😀"
    )
    assert (Event.objects.count(), audited()) == (0, [])

    page = do(operator, reference, "cancel_document", **REASON)

    assert "The note is cancelled" in page
    assert f"Operator Cancel the note By {operator.user}" in page
    assert [row["status"] for row in authority.documents(shop)] == ["cancelled"]
    assert AuditEntry.objects.values_list("user", "detail").get() == (operator.user.pk, REASON)
    assert "Nothing was done" in do(operator, reference, "cancel_document", **REASON)


def test_a_refused_cancellation_is_not_reported_as_done(shop, authority, operator):
    reference = issue(shop).reference
    authority.fault("event", "reject", code=501)

    assert "refused the cancellation: 501" in do(operator, reference, "cancel_document", **REASON)
    assert current(shop).status == "authorized"


def test_a_service_invoice_is_cancelled_with_its_cause(shop, operator):
    answered(Native(shop).post("/v1/nfse", invoice(shop)), 201)

    assert "is cancelled" in do(
        operator, Reference.objects.get(), "cancel_document", reason_code="2", **REASON
    )
    assert Event.objects.get().reason_code == "2"


def test_a_query_adopts_the_outcome_and_stays_within_the_budget(shop, operator):
    document = accept(shop).document
    deliver_behind_its_back(document.attempt)

    assert "The authority answered: 100" in do(operator, document.reference, "query_authority")
    assert current(shop).status == "authorized"
    pages = [do(operator, document.reference, "query_authority") for _ in range(4)]
    assert "would risk a block" in pages[-1]
    assert Exchange.objects.filter(operation="query").count() == 4


def test_a_rejected_offline_note_is_corrected_under_its_key(factory, authority, operator, clock):
    authority.fault("home", "unavailable")
    document = issue(factory, kind="nfce")
    authority.clear_faults()
    authority.fault("authorization", "reject", count=1)
    clock.run(minutes=2)
    assert "Offline notes that were rejected: 1" in text_of(operator.get("/admin/"))
    reference = document.reference
    asked = operator.get(admin_url(reference, "operate", reference.pk, "correct_offline"))
    assert "O NCM do item não existe" in text_of(asked)
    assert "CSRT" not in text_of(asked)
    content = asked.context["form"].initial["content"]

    assert "problema no JSON" in do(operator, reference, "correct_offline", content="{")
    assert "não pode mudar" in do(
        operator,
        reference,
        "correct_offline",
        content=content.replace('"21.00"', '"20.00"').replace('"10.5', '"10.0'),
    )
    for wrong in ({}, {"ide": 1, "det": "x", "infRespTec": 2}, json.loads(content) | {"det": [None]}):
        assert "Content of the note" in do(operator, reference, "correct_offline", content=json.dumps(wrong))
    assert audited() == []

    assert "corrected note is authorized" in do(
        operator, reference, "correct_offline", content=content.replace("48202000", "48201000")
    )
    attempt = Document.objects.get().attempt
    assert (attempt.key, audited()) == (document.attempt.key, ["correct_offline"])
    assert b"<NCM>48201000<" in bytes(attempt.signed_xml)


def test_a_delivery_is_queued_again(shop, operator):
    endpoint = Endpoint.objects.create(
        account=shop.account, environment="homologation", events=["*"], url="http://127.0.0.1/"
    )
    issue(shop)
    first = Delivery.objects.get()

    assert "A new delivery is queued" in do(operator, first, "redeliver")
    assert list(endpoint.deliveries.values_list("event_id", flat=True)) == [first.event_id] * 2
    assert audited() == ["redeliver"]


def test_a_stream_is_paused_and_resumed(cast, operator):
    cast.company(sync_nfe=True)
    run_until_idle()
    stream = Stream.objects.get()

    assert "Resume the stream" in do(operator, stream, "pause_stream")
    assert Stream.objects.values_list("held", "due_at").get() == (True, None)
    do(operator, stream, "resume_stream")
    assert Stream.objects.get().due_at >= stream.not_before
    assert audited() == ["pause_stream", "resume_stream"]


def test_an_alarm_is_resolved_with_a_note(shop, operator):
    raise_alarm("number_taken", "x", shop.profile, "Confira a numeração.")
    alarm = Alarm.objects.get()

    assert "required" in do(operator, alarm, "resolve_alarm")
    assert "The alarm is resolved" in do(operator, alarm, "resolve_alarm", note="Series changed")
    assert Alarm.objects.get().resolved_at
    assert AuditEntry.objects.get().detail == {"note": "Series changed"}


def test_a_client_is_invited_and_the_link_is_only_mailed(operator):
    form = {"name": "Cliente Novo", "email": "dona@example.com"}
    page = operator.post(admin_url(Account, "invite"), form, follow=True)
    account = Account.objects.get(name="Cliente Novo")
    do(operator, account, "invite_person", email="socio@example.com")

    assert sorted(Invitation.objects.values_list("email", flat=True)) == [
        "dona@example.com",
        "socio@example.com",
    ]
    link = next(word for word in Mail.objects.earliest("pk").text.split() if word.startswith("http"))
    assert link not in page.content.decode()
    assert {"account.created", "invitation.sent"} <= set(audited())
