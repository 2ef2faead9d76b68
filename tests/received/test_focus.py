import json

import pytest

from tests.focus.client import download
from tests.native.client import answered
from tests.printing.documents import words
from tests.shared_files import reference_file

NOTES = "/v2/nfes_recebidas"
KINDS = [
    ("nfe", "carrier", "nfes_recebidas", "chave_nfe"),
    ("cte", "recipient", "ctes_recebidas", "chave"),
    ("nfse", "recipient", "nfsens_recebidas", "chave_nfse"),
]


def listed(inbox, **query):
    return [row["chave_nfe"] for row in answered(inbox.focus.get(NOTES, **query), 200)]


def test_versao_pages_by_the_hundred_and_brings_a_changed_note_again(inbox):
    keys = inbox.receive(101)
    first = inbox.focus.get(NOTES, cnpj=inbox.member.tax_id)
    assert ([row["chave_nfe"] for row in first.json()], first["X-Total-Count"]) == (keys[:100], "101")
    second = inbox.focus.get(NOTES, versao=first["X-Max-Version"])
    assert ([row["chave_nfe"] for row in second.json()], second["X-Total-Count"]) == (keys[100:], "1")
    version = second["X-Max-Version"]
    empty = inbox.focus.get(NOTES, versao=version)
    assert (empty.json(), empty["X-Max-Version"], empty["X-Total-Count"]) == ([], version, "0")
    inbox.event(keys[0], "cancellation")
    inbox.sync()
    [changed] = inbox.focus.get(NOTES, versao=version).json()
    assert (changed["chave_nfe"], changed["situacao"]) == (keys[0], "cancelada")


@pytest.mark.parametrize(("kind", "role", "collection", "key_field"), KINDS)
def test_each_collection_has_its_list_files_and_hooks(inbox, receiver, kind, role, collection, key_field):
    event = collection.replace("s_recebidas", "_recebida")
    hook = answered(inbox.focus.post("/v2/hooks", {"event": event, "url": receiver.url}), 200)
    [key] = inbox.receive(role=role, kind=kind)
    [row] = inbox.focus.get(f"/v2/{collection}").json()
    path = f"/v2/{collection}/{key}"
    assert row[key_field] == key
    assert inbox.focus.get(path).json() == inbox.focus.get(f"{path}.json").json() == row
    assert inbox.focus.get(f"{path}.xml").content == inbox.original(key)
    redirect = inbox.focus.get(f"{path}.pdf")
    assert redirect.status_code == 302
    assert key in words(download(redirect["Location"]).content).replace(" ", "")
    assert answered(inbox.focus.post(f"{path}/hook"), 200) == [hook]
    assert inbox.delivered(receiver) == [row, row]


@pytest.mark.parametrize(("kind", "collection"), [("nfe", "nfes"), ("cte", "ctes")])
def test_rows_have_the_fields_and_types_of_the_vendors_example(inbox, kind, collection):
    [example] = json.loads(
        reference_file(f"focus/examples/responses/{collection}-recebidas.json").read_bytes()
    )
    [key] = inbox.offer(kind=kind)
    for event in ("correction", "cancellation") if kind == "nfe" else ():
        inbox.event(key, event)
    inbox.sync(kind)
    [row] = inbox.focus.get(f"/v2/{collection}_recebidas").json()
    assert {name for name in example if type(row[name]) is not type(example[name])} <= {
        "manifestacao_destinatario"
    }


def test_completa_adds_the_note_and_its_events_which_are_files_too(inbox):
    [key] = inbox.receive()
    assert answered(inbox.focus.get(f"{NOTES}/{key}/cancelamento.xml"), 404)["codigo"] == "nao_encontrado"
    for event in ("correction", "correction", "cancellation"):
        inbox.event(key, event)
    inbox.sync()
    note = answered(inbox.focus.get(f"{NOTES}/{key}.json", completa=1), 200)
    assert note["requisicao_nota_fiscal"]["valor_total"] == note["valor_total"]
    assert note["protocolo_nota_fiscal"]["digest_value"] == note["digest_value"]
    assert note["requisicao_cancelamento"]["justificativa"] == note["justificativa_cancelamento"]
    assert (
        note["requisicao_carta_correcao"]["numero_sequencial_evento"] == note["numero_carta_correcao"] == "2"
    )
    assert b"<nSeqEvento>2<" in inbox.focus.get(f"{NOTES}/{key}/carta_correcao.xml").content
    assert b"<tpEvento>110111<" in inbox.focus.get(f"{NOTES}/{key}/cancelamento.xml").content


def test_a_complete_service_invoice_has_the_flat_names_of_its_declaration(inbox):
    [key] = inbox.receive(role="recipient", kind="nfse")
    inbox.event(key, "cancellation")
    inbox.sync()
    [row] = inbox.focus.get("/v2/nfsens_recebidas", completa=1).json()
    assert (row["situacao"], row["cnpj_tomador"]) == ("cancelado", inbox.member.tax_id)
    assert (row["valor_servico"], row["cnpj_emitente"]) == (row["valor_total"], row["documento_prestador"])
    assert row["id_dps"].startswith("DPS")
    assert inbox.focus.get(f"/v2/nfsens_recebidas/{row['id_tag']}.json", completa=1).json() == row


def test_a_manifesto_takes_a_note_off_the_pending_lists_and_brings_its_xml(inbox):
    aware, refused, silent = inbox.receive(3, "recipient")
    assert answered(inbox.focus.get(f"{NOTES}/{aware}.xml"), 404)["codigo"] == "nao_encontrado"
    assert inbox.focus.get(f"{NOTES}/{aware}/manifesto").status_code == 404
    made = answered(inbox.focus.post(f"{NOTES}/{aware}/manifesto", {"tipo": "ciencia"}), 200)
    assert (made["status"], made["status_sefaz"], made["tipo"]) == ("evento_registrado", "135", "ciencia")
    assert inbox.focus.get(f"{NOTES}/{aware}/manifesto").json() == made

    path, body = f"{NOTES}/{refused}/manifesto", {"tipo": "nao_realizada"}
    assert "justificativa" in answered(inbox.focus.post(path, body), 400)["mensagem"]
    assert "tipo" in answered(inbox.focus.post(path, {"tipo": ["x"]}), 400)["mensagem"]
    answered(inbox.focus.post(path, body | {"justificativa": "A mercadoria nunca foi entregue"}), 200)
    late = answered(inbox.focus.post(path, {"tipo": "ciencia"}), 200)
    assert (late["status"], late["status_sefaz"]) == ("erro", "655")
    assert inbox.focus.get(path).json()["tipo"] == "nao_realizada"

    assert (listed(inbox, pendente_ciencia=1), listed(inbox, pendente=1)) == ([silent], [silent, aware])
    inbox.sync()
    assert inbox.focus.get(f"{NOTES}/{aware}").json()["nfe_completa"] is True


def test_a_blocked_download_fires_the_failure_hook(inbox, receiver, authority):
    answered(
        inbox.focus.post("/v2/hooks", {"event": "nfe_recebida_falha_consulta", "url": receiver.url}), 200
    )
    authority.fault("distribution", "reject", code=656, count=1, cnpj=inbox.member.tax_id)
    inbox.sync("nfe")
    [told] = inbox.delivered(receiver)
    assert told["cnpj"] == inbox.member.tax_id


@pytest.mark.parametrize(
    "route",
    [
        "GET /v2/nfses_recebidas",
        "POST /v2/ctes_recebidas/1/desacordo",
        "POST /v2/nfes_recebidas/1/evento",
        "GET /v2/nfsens_recebidas/1.html",
    ],
)
def test_what_is_not_served_says_so(inbox, route):
    assert f"não atende a rota {route}" in answered(inbox.focus.call(*route.split()), 404)["mensagem"]


def test_bad_parameters_are_refused(inbox, outsider):
    assert answered(inbox.focus.get(NOTES, versao="-1"), 400)["codigo"] == "requisicao_invalida"
    assert answered(inbox.focus.get(f"{NOTES}/123"), 400)["codigo"] == "requisicao_invalida"
    assert answered(inbox.focus.get(NOTES, cnpj=outsider.tax_id), 403)["codigo"] == "permissao_negada"
