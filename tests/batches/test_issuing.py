import csv
import io
import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from python_calamine import CalamineWorkbook

from tests.batches.office import HEADER, Office, item, items, lines, statuses
from tests.native.client import answered, invoice
from tests.outbox.servers import Receiver
from tests.outbox.subscribing import subscribe


def test_a_batch_is_accepted_at_once_and_issued_in_the_files_order(office, shop, authority):
    accepted = office.post(items(3))
    assert accepted.json()["status"] == "processando"
    assert office.counts(accepted) == {"pendente": 3}
    assert authority.documents(shop) == []

    rows = office.finish(accepted)

    assert [(row["linha"], row["referencia"]) for row in rows] == [(1, "os-1"), (2, "os-2"), (3, "os-3")]
    shown = [answered(office.api.get(f"/v1/nfse/{row['nfse_id']}"), 200) for row in rows]
    assert [(each["numero_dps"], each["valor"]) for each in shown] == [(f"{n}", f"{n}.50") for n in (1, 2, 3)]
    assert {row["chave"] for row in rows} == {held["key"] for held in authority.documents(shop)}
    batch = office.batch(accepted)
    assert (batch["status"], batch["total"], batch["processados"]) == ("concluido", 3, 3)
    assert office.counts(accepted) == {"autorizada": 3}


def test_a_numeric_reference_is_the_same_in_every_format(office, shop, authority):
    first = office.finish(office.post([item(1001.0, valor=1.5), item(1002, valor=2.5)]))
    assert [row["referencia"] for row in first] == ["1001", "1002"]
    for format in ("csv", "xlsx", "xls", "ods"):
        rows = office.finish(office.upload(lines(2), format))
        assert [(row["status"], row["nfse_id"], row["divergente"]) for row in rows] == [
            ("ja_existente", row["nfse_id"], False) for row in first
        ]
    assert len(authority.documents(shop)) == 2


def test_a_bad_row_names_its_column_and_line_and_stops_nothing(office):
    sheet = [
        ["Notas de janeiro"],
        HEADER,
        ["a", "11444777000161", "Cliente", "1.234", "Ambíguo"],
        [],
        ["b", "11444777000162", "Cliente", "R$ 1.234,56", "Dígito errado"],
        ["c", "11444777000161", "Cliente", "R$ 1.234,56", "Certo"],
        ["d" * 61, "11444777000161", "Cliente", "10", "Referência longa"],
    ]
    rows = office.finish(office.upload(sheet))
    assert [(row["linha"], row["status"], [error["campo"] for error in row["erros"]]) for row in rows] == [
        (3, "invalido", ["valor"]),
        (5, "invalido", ["documento"]),
        (6, "autorizada", []),
        (7, "invalido", ["referencia"]),
    ]
    assert "ambíguo" in rows[0]["erros"][0]["mensagem"]
    assert [(each["valor"], each["numero_dps"]) for each in office.invoices()] == [("1234.56", "1")]


def test_items_that_no_column_could_store_are_invalid_rows(office, shop, outsider):
    deep = json.loads("[" * 25 + "]" * 25)
    bad = [
        None,
        item(valor="HUGE"),
        item("HUGE"),
        item("a\0b"),
        item(servico={"descricao": "a\0\ud800"}),
        item(**{"\0\ud800": 1}),
        item(empresa_id=outsider.id),
        item(obra=deep),
    ]
    body = json.dumps({"empresa_id": shop.id, "itens": [*bad, item(empresa_id=shop.id)]})
    rows = office.finish(office.api.post("/v1/lotes", body.replace('"HUGE"', "1e999999").encode(), key="k"))
    assert statuses(rows) == ["invalido"] * len(bad) + ["autorizada"]
    assert all(row["erros"] and row["erros"][0]["codigo"] != "erro_interno" for row in rows[:-1])


def test_the_first_valid_row_with_a_reference_takes_it(office):
    accepted = office.post([item("a", valor="x"), item("a", valor="10"), item("a", valor=10), item("a")])
    rows = office.finish(accepted)
    assert statuses(rows) == ["invalido", "autorizada", "ja_existente", "ja_existente"]
    assert [(row["repete_linha"], row["divergencias"]) for row in rows[2:]] == [(2, []), (2, ["valor"])]
    assert [each["valor"] for each in office.invoices()] == ["10.00"]


def test_a_row_whose_reference_exists_is_flagged_where_it_differs(office, shop):
    month_ago = "2026-11-05"
    existing = answered(
        office.api.post("/v1/nfse", invoice(shop, referencia="a", competencia=month_ago)), 201
    )
    other_taker = {"documento": "11144477735", "nome": "Pessoa"}
    accepted = office.post(
        [item("a"), item("a", competencia="2026-11-06"), item("a", tomador=other_taker), item("a", valor="x")]
    )
    rows = office.finish(accepted)
    assert {(row["status"], row["nfse_id"], row["nfse_status"]) for row in rows} == {
        ("ja_existente", existing["id"], "autorizada")
    }
    assert [row["divergencias"] for row in rows] == [[], ["competencia"], ["tomador"], []]
    assert [row["linha"] for row in office.rows(accepted, divergente="true")] == [2, 3, 4]
    batch = office.batch(accepted)
    assert (batch["divergentes"], batch["ja_existentes"]) == (3, {"autorizada": 4})


def test_a_row_shows_what_became_of_its_invoice_later(office):
    accepted = office.post(items(2))
    first, _ = office.finish(accepted)
    reason = {"justificativa": "Serviço faturado em duplicidade"}
    assert office.api.post(f"/v1/nfse/{first['nfse_id']}/cancelamento", reason).status_code < 300
    assert statuses(office.rows(accepted)) == ["cancelada", "autorizada"]
    assert office.counts(accepted) == {"cancelada": 1, "autorizada": 1}


def test_rejected_invoices_are_corrected_only_on_request(office, shop, authority):
    office.finish(office.post([item("good")]))
    authority.fault("nfse", "reject", code="E0312", cnpj=shop.tax_id)
    first = office.post([item("bad")])
    (rejected,) = office.finish(first)
    assert (rejected["status"], rejected["erros"][0]["codigo"]) == ("rejeitada", "E0312")
    authority.clear_faults()
    mended = [item("good", valor="1"), item("bad", valor="2"), item("bad", valor="3")]

    rows = office.finish(office.post(mended))
    assert [row["nfse_status"] for row in rows] == ["autorizada", "rejeitada", "rejeitada"]

    rows = office.finish(office.post(mended, reenviar_rejeitadas=True))
    assert statuses(rows) == ["ja_existente", "autorizada", "ja_existente"]
    assert (rows[1]["nfse_id"], rows[1]["reenvio"]) == (rejected["nfse_id"], True)
    assert sorted(float(held["total"]) for held in authority.documents(shop)) == [2, 150]
    assert office.counts(first) == {"autorizada": 1}


def test_a_later_row_never_corrects_an_earlier_one_of_its_own_file(office, shop, authority):
    authority.fault("nfse", "reject", code="E0312", cnpj=shop.tax_id)
    rows = office.finish(office.post([*items(60), item("os-1")], reenviar_rejeitadas=True))
    assert (rows[-1]["status"], rows[-1]["nfse_status"]) == ("ja_existente", "rejeitada")


def test_a_preview_reports_everything_and_spends_nothing(office, shop, authority):
    answered(office.api.post("/v1/nfse", invoice(shop, referencia="old")), 201)
    entries = [item("old"), item("new"), item("new", valor="9"), item(), item(valor="x"), item(numero=1)]
    rows = office.finish(office.post(entries, somente_validar=True))
    assert statuses(rows) == ["ja_existente", "valido", "ja_existente", "valido", "invalido", "invalido"]
    assert (rows[2]["nfse_id"], rows[2]["repete_linha"], rows[2]["divergencias"]) == (None, 2, ["valor"])
    assert len(authority.documents(shop)) == len(office.invoices()) == 1

    office.finish(office.post(entries))
    assert [each["numero_dps"] for each in office.invoices()] == ["3", "2", "1"]


def test_rows_take_the_competence_of_the_day_that_the_batch_was_sent(office, clock):
    clock.traveller.move_to(datetime(2027, 1, 31, 23, 50, tzinfo=ZoneInfo("America/Sao_Paulo")).timestamp())
    accepted = office.post([item()])
    clock.skip(hours=1)
    office.finish(accepted)
    assert [each["competencia"] for each in office.invoices()] == ["2027-01-31"]


def test_rows_are_paged_filtered_and_exported_as_text(office):
    accepted = office.post([item("=1+1"), item("b", valor="x"), item("c")])
    rows = office.finish(accepted)
    assert office.rows(accepted, limite=1) == rows
    assert [row["linha"] for row in office.rows(accepted, status="autorizada", limite=1)] == [1, 3]
    path = f"/v1/lotes/{accepted.json()['id']}/itens"
    answered(office.api.get(path, cursor="x"), 422)

    workbook = CalamineWorkbook.from_filelike(io.BytesIO(office.api.get(path, formato="xlsx").content))
    header, first, second, _ = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert header[:4] == ["linha", "referencia", "status", "nfse_id"]
    assert first[:4] == ["1", "=1+1", "autorizada", rows[0]["nfse_id"]]
    assert second[-1] == rows[1]["erros"][0]["mensagem"]
    text = office.api.get(path, formato="csv", status="autorizada").content.decode("utf-8-sig")
    assert [line[1] for line in csv.reader(io.StringIO(text), delimiter=";")] == ["referencia", "'=1+1", "c"]


def test_the_template_can_be_filled_in_and_sent(office):
    filled = office.api.get("/v1/lotes/modelo", formato="csv").content + b"a;11144477735;Ana;10,00;Aula\r\n"
    assert statuses(office.finish(office.upload(filled))) == ["autorizada"]
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(office.api.get("/v1/lotes/modelo").content))
    assert workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()[0][:5] == HEADER


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"itens": []}, "itens"),
        ({"itens": None}, "itens"),
        ({"itens": {"valor": 1}}, "itens"),
        ({"itens": [{}] * 10_001}, "itens"),
        ({"itens": None, "planilha": "notas.csv"}, "planilha"),
        ({"somente_valida": True}, "somente_valida"),
        ({"somente_validar": "talvez"}, "somente_validar"),
        ({"empresa_id": None}, "empresa_id"),
    ],
)
def test_a_request_that_is_wrong_as_a_whole_makes_no_batch(office, shop, changes, field):
    response = office.api.post("/v1/lotes", {"empresa_id": shop.id, "itens": [item()], **changes})
    assert answered(response, 422)["campo"] == field
    assert office.api.get("/v1/lotes").json()["dados"] == []


def test_an_option_in_the_query_string_is_refused_rather_than_passed_over(office, shop):
    response = office.api.post("/v1/lotes?somente_validar=true", {"empresa_id": shop.id, "itens": [item()]})
    assert answered(response, 422)["campo"] == "somente_validar"


def test_batches_are_listed_newest_first_and_by_company(office, factory, clock):
    ids = [each.post([item("a")]).json()["id"] for each in (office, Office(factory, clock), office)]
    assert [batch["id"] for batch in office.api.get("/v1/lotes").json()["dados"]] == ids[::-1]
    page = office.api.get("/v1/lotes", empresa_id=office.member.id, limite=1).json()
    assert [batch["id"] for batch in office.api.call("GET", page["proximo"]).json()["dados"]] == ids[:1]


def test_another_account_or_environment_cannot_reach_a_batch(office, shop, outsider, clock):
    accepted = office.post([item()])
    path = f"/v1/lotes/{accepted.json()['id']}"
    for other in (Office(outsider, clock), Office(shop, clock, "production")):
        for response in (other.api.get(path), other.api.get(f"{path}/itens"), other.stop(accepted)):
            answered(response, 404)
        assert other.api.get("/v1/lotes").json()["dados"] == []
    answered(Office(outsider, clock).post([item()], empresa_id=shop.id), 404)
    assert statuses(office.finish(accepted)) == ["autorizada"]


def test_the_end_of_a_batch_is_announced_once_with_its_final_counts(office, shop, clock):
    receiver = Receiver()
    try:
        subscribe(shop, receiver, eventos=["lote.concluido"])
        accepted = office.post([item(), item(valor="x")])
        office.finish(accepted)
        clock.run(minutes=1)
    finally:
        receiver.stop()
    assert [call.json["dados"] for call in receiver.calls] == [office.batch(accepted)]
    assert office.counts(accepted) == {"autorizada": 1, "invalido": 1}


def test_a_reference_shown_with_a_thousands_separator_is_not_taken_for_a_new_one(office):
    references = ["1001", "1.001", "1,001", "1 001", "1.001,00", "2027.001"]
    sheet = [HEADER, *([reference, "11444777000161", "Cliente", "10", "Aula"] for reference in references)]
    rows = office.finish(office.upload(sheet))
    assert statuses(rows) == ["autorizada", *["invalido"] * 4, "autorizada"]
    assert {error["campo"] for row in rows for error in row["erros"]} == {"referencia"}
