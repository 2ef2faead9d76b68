import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts import invitations
from accounts.work.jobs import run_until_idle
from dfe_sync.models import Received, Source
from issuance.models import Batch
from tests.engine.issuing import issue
from tests.focus.samples import unzipped
from tests.portal.visitor import member_of, upload, url
from tests.received.inbox import Inbox


@pytest.fixture
def inbox(authority, shop, clock):
    return Inbox(authority, shop, clock)


def send_spreadsheet(owner, shop, *references):
    rows = "".join(f"{each};1.500,00;111.444.777-35;Pessoa Exemplo;Suporte\n" for each in references)
    file = upload(f"referencia;valor;documento;nome;descricao\n{rows}".encode(), "notas.csv")
    owner.open(url("batches")).submit(company=shop.profile.pk, file=file, action="issue")
    run_until_idle()
    return owner.path


def test_list_pages_run_the_same_queries_for_more_rows(owner, shop, cast, inbox):
    def grow(name, count):
        for index in range(count):
            cast.company(shop.account).focus_token  # noqa: B018
            member_of(shop.account, f"{name}{index}")
            invitations.invite(shop.account, f"{name}{index}@example.org", owner.user)
            Source.objects.create(profile=shop.profile, kind="imap", state="paused")
        inbox.upload(*map(inbox.original, inbox.offer(count, by_key_only=True)))
        return send_spreadsheet(owner, shop, *(f"{name}-{index}" for index in range(count)))

    def measure(batch):
        names = ("home", "issued", "received", "batches", "credentials", "people")
        for path in (*map(url, names), url("downloading", shop.profile.pk), batch):
            with CaptureQueriesContext(connection) as queries:
                assert owner.open(path, company=shop.profile.pk).status == 200
            yield len(queries), len(owner.page.xpath("//main//*"))

    few = list(measure(grow("a", 1)))
    many = list(measure(grow("b", 3)))

    assert [queries for queries, _size in many] == [queries for queries, _size in few]
    assert all(after > before for (_, before), (_, after) in zip(few, many, strict=True))


def test_an_issued_note_is_found_as_people_type_it_and_downloaded(owner, shop):
    issue(shop, "other")
    document = issue(shop, "wanted")
    key = document.attempt.key

    for typed in ("wanted", " 2 "):
        assert owner.open(url("issued"), q=typed).texts("//table//a") == ["NF-e 1/2"]
    assert "Nothing found" in owner.open(url("issued"), end="31/12/2001").text
    assert "end" in owner.open(url("issued"), start="02/01/2001", end="01/01/2001").errors
    assert owner.open(url("issued"), q=f"{key[:4]} {key[4:]}").path == url("document", document.pk)
    assert key.encode() in owner.open(url("document-xml", document.pk)).response.content
    assert owner.open(url("document-pdf", document.pk)).response.content.startswith(b"%PDF")
    assert len(unzipped(owner.open(url("issued"), zip="").response)) == 2


def test_an_issued_note_is_found_by_its_customer_and_only_in_the_chosen_company(owner, shop, factory):
    issue(shop, "other")
    issue(shop, "wanted", cpf_destinatario="12345678909", nome_destinatario="Padaria 24 Horas")
    issue(factory, "theirs")

    def found(typed):
        return owner.open(url("issued"), company=shop.profile.pk, q=typed).texts("//table//a")

    assert found("123.456.789-09") == found("horas") == found("24") == ["NF-e 1/2"]
    assert (found("1"), found("theirs")) == (["NF-e 1/1"], [])


def test_a_received_note_is_found_and_downloaded_as_it_came(owner, inbox):
    key, _other = inbox.receive(2)
    record = Received.objects.get(key=key)

    for typed in (record.issuer_name.lower(), record.issuer_tax_id, str(record.number)):
        assert url("record", record.pk) in owner.open(url("received"), q=typed).source
    assert url("record", record.pk) not in owner.open(url("received"), q="ninguém").source
    assert owner.open(url("received"), q=key).path == url("record", record.pk)
    assert owner.open(url("record-xml", record.pk, record.piece_id)).response.content == inbox.original(key)
    assert owner.open(url("record-pdf", record.pk)).response.content.startswith(b"%PDF")
    assert len(unzipped(owner.open(url("received"), zip="").response)) == 2


def test_a_spreadsheet_sent_twice_is_issued_once(owner, shop, authority):
    assert "authorized: 2" in owner.open(send_spreadsheet(owner, shop, "os-1", "os-2")).text
    assert "issued before: 2" in owner.open(send_spreadsheet(owner, shop, "os-1", "os-2")).text
    assert len(authority.documents(shop)) == 2


def test_a_spreadsheet_with_an_unknown_column_names_it(owner):
    owner.open(url("batches")).submit(file=upload(b"valor;descricao;cor\n1;Suporte;azul\n", "notas.csv"))

    assert "cor" in owner.errors["file"]
    assert not Batch.objects.exists()
