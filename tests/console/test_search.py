import pytest

from accounts.admin.display import page_url
from accounts.models import IdempotencyRecord, RefusedRequest
from accounts.templatetags import brazil
from dfe_sync.models import Received
from fiscal_project.console.groups import SUPPORT
from issuance.models import Batch, Reference
from tests.console.staff import make_history, signed_in, text_of
from tests.engine.issuing import issue


@pytest.fixture
def leads_to(database):
    support = signed_in(SUPPORT)

    def leads_to(typed, row):
        response, url = support.get("/admin/search/", {"q": typed}), page_url(row, row.pk)
        return response.url == url if response.status_code == 302 else url in response.content.decode()

    return leads_to


def test_one_box_finds_whatever_a_client_quotes(cast, leads_to):
    shop = make_history(cast)["shop"]
    note, service = (Reference.objects.get(value=value) for value in ("demopedido1", "demo-os-1"))
    key, first = note.document.attempt.key, note.documents.earliest("pk")
    snapshot, batch, received = (
        IdempotencyRecord.objects.get(key="demo-chave-1"),
        Batch.objects.get(),
        Received.objects.first(),
    )
    refused = RefusedRequest.objects.get(reference="demopedido1")
    cases = {
        note: [
            *(
                "demopedido1",
                " DemoPedido1 ",
                "demo-pedido-1",
                key,
                f"NFe{key}",
                brazil.access_key(key),
                first.attempt.key,
            ),
            *(
                f"nfe_{first.pk.hex}",
                str(note.document_id),
                note.history.filter(what="request").last().request_id,
            ),
            *("123.456.789-09", "12345678909", "fregues de ex", "FREGUÊS", "880/2", "000.000.002"),
        ],
        service: [
            *(f"nfse_{service.pk.hex}", service.document.attempt.key, service.document.attempt.query_key),
            *(service.document.attempt.protocol, "11.444.777/0001-61", "escritorio"),
        ],
        snapshot: ["demo-chave-1", snapshot.request_id, snapshot.repeats.last().request_id],
        refused: ["demopedido1", refused.request_id],
        batch: [batch.public_id],
        received: [received.key, brazil.tax_id(received.issuer_tax_id)],
        shop.profile.company: [shop.tax_id, brazil.tax_id(shop.tax_id), shop.id, "empresa de teste"],
    }

    assert [(typed, row) for row, texts in cases.items() for typed in texts if not leads_to(typed, row)] == []
    assert not any(leads_to(typed, note) for typed in ("881/2", "escritorio", "demopedido2", "freguesa"))


@pytest.mark.parametrize(
    "typed", ["", "%", "-", "9" * 44, "9" * 400, "²", "99999/" + "9" * 15, "<b>zz</b>", "日本"]
)
def test_what_matches_nothing_gets_advice(shop, typed):
    issue(shop)
    response = signed_in(SUPPORT).get("/admin/search/", {"q": typed})

    assert "Punctuation is optional" in text_of(response)
    assert b"<b>zz" not in response.content
