"""The "other system" is another account that holds the same CNPJ and then lets go of its series."""

import re

import pytest

from accounts.models import Company, Environment
from issuance.dialects.focus import import_zips, imports
from issuance.engine.importing import import_note
from issuance.models import Counter, Document, Jump, Reference
from tests.calling import answered
from tests.focus.client import Focus, download
from tests.focus.samples import JUSTIFICATION, note, zipped
from tests.service_bodies import focus_national
from tests.shared_files import reference_file

LETTER = {"correcao": "O complemento do endereço é sala 12"}


class OldSystem:
    def __init__(self, company):
        self.company, self.focus = company, Focus(company.focus_token)

    def issue(self, number, route="nfe"):
        """(key, XML)"""
        service = focus_national(self.company.tax_id, numero_dps=number)
        answer = self.focus.issue(
            route,
            f"{route}{number}",
            service if route == "nfsen" else note(self.company, route, numero=number),
        )
        Counter.objects.filter(profile=self.company.profile).update(owned=False)
        key = answer.get("codigo_verificacao") or answer["chave_nfe"].removeprefix("NFe")
        return key, download(answer["caminho_xml_nota_fiscal"]).content


@pytest.fixture
def old(cast, shop):
    return OldSystem(cast.company(tax_id=shop.tax_id))


def test_an_imported_note_is_bound_and_lives_on(shop, focus, old, authority):
    _, xml = old.issue(40)
    answer = focus.post("/v2/nfe/importacao", xml, ref="a1").json()
    assert (answer["status"], answer["ref"], answer["numero"]) == ("autorizado", "a1", "40")
    assert focus.get("/v2/nfe/a1").json() == answer
    assert download(answer["caminho_xml_nota_fiscal"]).content == xml
    assert focus.post("/v2/nfe", note(shop), ref="a1").json()["codigo"] == "already_processed"
    assert focus.post("/v2/nfe", note(shop, numero=40), ref="a2").json()["campo"] == "numero"
    assert focus.issue("nfe", "a2", note(shop))["numero"] == "41"
    assert list(Jump.objects.values_list("first", "last")) == [(1, 39)]
    assert focus.post("/v2/nfe/a1/carta_correcao", LETTER).json()["status"] == "autorizado"
    assert focus.delete("/v2/nfe/a1", JUSTIFICATION).json()["status"] == "cancelado"
    assert [row["number"] for row in authority.documents(shop, "cancelled")] == [40]


def test_a_note_imported_before_the_company_has_an_address_is_cancelled_where_it_was_authorized(
    shop, focus, old
):
    _, xml = old.issue(7)
    company = Company.objects.filter(pk=shop.profile.company_id)
    company.update(state="")
    assert focus.post("/v2/nfe/importacao", xml, ref="a1").json()["status"] == "autorizado"
    company.update(state="SP")

    assert Document.objects.get(profile=shop.profile).attempt.authorizer == "SP"
    assert focus.delete("/v2/nfe/a1", JUSTIFICATION).json()["status"] == "cancelado"


@pytest.mark.parametrize(("route", "prefix"), [("nfce", "NFe"), ("nfsen", "NFS")])
def test_other_kinds_are_imported_under_a_default_ref(focus, old, route, prefix):
    key, xml = old.issue(5, route)
    assert focus.post(f"/v2/{route}/importacao", xml).json()["ref"] == prefix + key
    assert focus.delete(f"/v2/{route}/{prefix}{key}", JUSTIFICATION).json()["status"] == "cancelado"


def test_neither_a_note_nor_a_ref_is_bound_twice(shop, focus, old):
    (_, first), (_, second) = old.issue(1), old.issue(2)
    focus.post("/v2/nfe/importacao", first, ref="a1")
    for ref in ("a1", "a2"):
        response = focus.post("/v2/nfe/importacao", first, ref=ref)
        assert (response.status_code, response.json()["codigo"]) == (400, "nota_ja_existente")
    assert "já pertence a outra nota" in focus.post("/v2/nfe/importacao", second, ref="a1").json()["mensagem"]
    assert focus.post("/v2/nfe/importacao", second, ref="a-2").json()["campo"] == "ref"
    assert Document.objects.filter(profile=shop.profile).count() == 1


def test_a_note_is_refused_for_its_issuer_environment_signature_or_protocol(cast, shop, focus, old, outsider):
    (_, xml), (_, other) = old.issue(1), old.issue(2)
    production = cast.company(tax_id=shop.tax_id, environment=Environment.PRODUCTION)
    start = xml.partition(b"<protNFe")[0]
    for client, content, words in [
        (Focus(outsider.focus_token), xml, "não autorizado"),
        (Focus(production.focus_token), xml, "ambiente de homologação"),
        (focus, xml.replace(b"Caderno", b"Caneta"), "assinatura"),
        (focus, re.sub(rb"<Signature.*</Signature>", b"", xml, flags=re.S), "assinatura"),
        (focus, start + b"<protNFe" + other.partition(b"<protNFe")[2], "de outra nota"),
        (focus, start + b"</nfeProc>", "protocolo"),
        (focus, xml[:500], "não pode ser interpretado"),
        (focus, b"", "não pode ser interpretado"),
    ]:
        response = client.post("/v2/nfe/importacao", content, ref="a1")
        assert response.status_code == 422
        assert words in response.json()["mensagem"]
    assert not Reference.objects.filter(value="a1").exists()


def test_a_zip_binds_each_listed_ref_and_reports_the_rest(shop, focus, old):
    notes = {number: old.issue(number) for number in (3, 2, 1, 4)}
    letter = old.focus.post("/v2/nfe/nfe1/carta_correcao", LETTER).json()["caminho_xml_carta_correcao"]
    cancellation = old.focus.delete("/v2/nfe/nfe2", JUSTIFICATION).json()["caminho_xml_cancelamento"]
    rows = [f"NFe{notes[number][0]};p{number}" for number in (1, 2, 3)]
    archive = zipped(
        {
            "can.xml": download(cancellation).content,
            "cce.xml": download(letter).content,
            **{f"XMLs/{number}.XML": xml for number, (_, xml) in notes.items()},
            "lista.csv": "\r\n".join(
                ["Notas", "Chave;Referência", *rows, f"{notes[4][0]};", ";", "3,5E+43;p9"]
            ).encode("cp1252"),
            "broken.xml": b"<",
        }
    )
    answer = focus.post("/v2/nfe/importacao", archive).json()
    assert (answer["importados"], answer["com_erro"]) == (5, 3)
    refused = [row.get("arquivo") or row["ref"] for row in answer["itens"] if row["status"] == "erro"]
    assert refused == ["broken.xml", "XMLs/4.XML", "p9"]
    assert focus.get("/v2/nfe/p1").json()["numero_carta_correcao"] == 1
    assert focus.get("/v2/nfe/p2").json()["status"] == "cancelado"
    assert focus.post("/v2/nfe", note(shop), ref="p3").json()["codigo"] == "already_processed"
    assert not Jump.objects.exists()
    assert focus.post("/v2/nfe/importacao", archive).json()["ja_existentes"] == 3


def test_a_list_that_gives_one_ref_to_two_notes_binds_neither(focus, old):
    (key, xml), (other_key, other) = old.issue(1), old.issue(2)
    archive = zipped({"1.xml": xml, "2.xml": other, "r.csv": f"ref,chave\na1,{key}\na1,{other_key}"})
    assert focus.post("/v2/nfe/importacao", archive).json()["com_erro"] == 2
    assert focus.get("/v2/nfe/a1").status_code == 404


def test_a_zip_that_is_damaged_too_large_or_without_a_list_is_refused(focus):
    for content, words in [
        (zipped({"a.xml": "<a/>"})[:40], "danificado"),
        (zipped({"a.xml": " " * 5_000_000}), "Divida-o"),
        (zipped({"a.xml": "<a/>"}), "colunas ref e chave"),
    ]:
        assert words in focus.post("/v2/nfe/importacao", content).json()["mensagem"]


@pytest.mark.parametrize("name", ["nfeProc-55-signed-1.xml", "nfeProc-55-signed-2.xml"])
def test_real_notes_with_expired_certificates_are_imported(cast, name):
    xml = reference_file(f"sefaz/samples/{name}").read_bytes()
    environment = Environment.PRODUCTION if b"<tpAmb>1<" in xml else Environment.HOMOLOGATION
    company = cast.company(tax_id=re.search(rb"<emit><CNPJ>(\d+)", xml)[1].decode(), environment=environment)
    answer = Focus(company.focus_token).post("/v2/nfe/importacao", xml).json()
    assert answer.get("status") == "autorizado", answer


def test_a_zip_whose_request_and_process_go_away_is_imported_to_the_end(
    focus, old, outsider, clock, monkeypatch
):
    notes = dict(old.issue(number) for number in (1, 2))
    listing = "".join(f"p{index},{key}\n" for index, key in enumerate(notes))
    archive = zipped({"r.csv": f"ref,chave\n{listing}", **{f"{key}.xml": xml for key, xml in notes.items()}})

    def first_note_only(profile, dialect, ref, found):
        if ref == "p1":
            raise OSError("the process dies")
        return import_note(profile, dialect, ref, found)

    with monkeypatch.context() as patch:
        patch.setattr(imports, "WAIT_SECONDS", 0)
        patch.setattr(import_zips, "import_note", first_note_only)
        waiting = answered(focus.post("/v2/nfe/importacao", archive), 202)
        clock.finish()
    assert answered(focus.get("/v2/nfe/importacao", id=waiting["id"]), 202)["status"] == "processando"

    clock.run(minutes=1)

    report = answered(focus.get("/v2/nfe/importacao", id=waiting["id"]))
    assert [(row["ref"], row["status"]) for row in report["itens"]] == [
        ("p0", "ja_existente"),
        ("p1", "importado"),
    ]
    answered(Focus(outsider.focus_token).get("/v2/nfe/importacao", id=waiting["id"]), 404)
    answered(focus.get("/v2/nfe/importacao"), 404)


def test_a_list_padded_with_nul_bytes_is_read_and_its_report_stored(focus, old):
    key, xml = old.issue(1)
    archive = zipped({"1.xml": xml, "r.csv": f"ref,chave\na1\0,{key}\0\na2\0,123\0"})

    report = answered(focus.post("/v2/nfe/importacao", archive))

    assert [(row["ref"], row["status"]) for row in report["itens"]] == [("a1", "importado"), ("a2", "erro")]
