from decimal import Decimal

import pytest
from lxml import etree

from tests.native.client import answered
from tests.printing.documents import words


def stated(xml, *path):
    return etree.fromstring(xml).findtext(".//" + "/".join(f"{{*}}{tag}" for tag in path))


def test_a_carrier_gets_what_it_needs_for_its_cte_without_reading_xml(inbox):
    [key] = inbox.receive()
    xml, note = inbox.original(key), inbox.read(f"/{key}")
    assert (note["situacao"], note["completa"], note["confirmada"]) == ("autorizada", True, True)
    assert (note["papeis"], note["origem"]) == (["transportador"], "distribuicao")
    assert note["valor"] == note["totais"]["vNF"] == stated(xml, "vNF")
    assert note["emitente"]["endereco"]["codigo_municipio"] == stated(xml, "enderEmit", "cMun")
    assert note["destinatario"]["endereco"]["cep"] == stated(xml, "enderDest", "CEP")
    assert note["transportador"]["documento"] == inbox.member.tax_id
    assert note["transporte"]["modalidade_frete"] == stated(xml, "modFrete")
    weights = [Decimal(each.text) for each in etree.fromstring(xml).iter("{*}pesoB")]
    assert Decimal(note["transporte"]["peso_bruto"]) == sum(weights)
    assert note["itens"][0]["xProd"] == stated(xml, "xProd")


def test_a_stored_key_costs_two_queries_and_nothing_of_the_authority(inbox, django_assert_num_queries):
    [key] = inbox.receive()
    before = inbox.requests()
    with django_assert_num_queries(2):
        inbox.read(f"/{key}")
    assert inbox.requests() == before


@pytest.mark.parametrize(("kind", "title"), [("nfe", "DANFE"), ("cte", "DACTE"), ("nfse", "DANFSe")])
def test_each_kind_has_its_original_bytes_and_its_pdf(inbox, kind, title):
    [key] = inbox.receive(role="recipient" if kind == "nfse" else "carrier", kind=kind)
    assert inbox.read(f"/{key}")["tipo"] == kind
    xml = inbox.get(f"/{key}/xml")
    assert (xml.content, xml["Carimbo-Confirmado"]) == (inbox.original(key), "true")
    assert xml["Content-Security-Policy"] == "sandbox"
    assert title in words(inbox.get(f"/{key}/pdf").content)


def test_a_key_may_be_typed_as_the_danfe_prints_it_or_with_its_prefix(inbox):
    [key] = inbox.receive()
    grouped = " ".join(key[start : start + 4] for start in range(0, 44, 4))
    assert [inbox.read(f"/{typed}")["chave"] for typed in (grouped, f"NFe{key}")] == [key, key]


def test_a_cancelled_note_shows_its_events_and_never_reads_or_prints_as_authorized(inbox):
    [key] = inbox.receive()
    inbox.event(key, "correction")
    inbox.event(key, "cancellation")
    inbox.sync()
    note = inbox.read(f"/{key}")
    assert (note["situacao"], note["carta_correcao"]["sequencia"]) == ("cancelada", 1)
    assert "CANCELADA" in words(inbox.get(f"/{key}/pdf").content)
    events = {event["tipo"]: event for event in inbox.read(f"/{key}/eventos")["dados"]}
    assert set(events) == {"carta_correcao", "cancelamento"}
    xml = inbox.get(f"/{key}/eventos/{events['cancelamento']['id']}/xml").content
    assert stated(xml, "xJust") == note["cancelamento"]["justificativa"]
    letter = inbox.get(f"/{key}/eventos/{events['carta_correcao']['id']}/pdf")
    assert note["carta_correcao"]["correcao"][:20] in words(letter.content)


def test_a_recipient_has_a_summary_until_it_manifests(inbox):
    [key] = inbox.receive(role="recipient")
    note = inbox.read(f"/{key}")
    assert (note["completa"], note["itens"], note["caminho_xml"]) == (False, None, None)
    refusal = answered(inbox.get(f"/{key}/xml"), 409)
    assert refusal["codigo"] == "xml_indisponivel"
    assert refusal["proxima_sincronizacao"]

    made = answered(inbox.post(f"/{key}/manifestacao", tipo="ciencia"), 200)
    assert (made["status"], made["tipo"]) == ("registrado", "ciencia")
    assert answered(inbox.post(f"/{key}/manifestacao", tipo="ciencia"), 200) == made
    assert inbox.read(f"/{key}/manifestacao")["dados"] == [made]
    assert inbox.get(f"/{key}/xml").content == inbox.original(key)
    assert inbox.read(f"/{key}")["manifestacao"] == "ciencia"


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"tipo": "talvez"}, "tipo"),
        ({"tipo": "nao_realizada"}, "justificativa"),
        ({"tipo": "nao_realizada", "justificativa": "curta"}, "justificativa"),
    ],
)
def test_a_bad_manifestation_names_its_field(inbox, body, field):
    [key] = inbox.offer(role="recipient")
    assert answered(inbox.post(f"/{key}/manifestacao", **body), 422)["campo"] == field


def test_the_authority_refuses_a_manifestation_by_a_carrier(inbox):
    [key] = inbox.offer()
    refusal = answered(inbox.post(f"/{key}/manifestacao", tipo="confirmacao"), 422)
    assert (refusal["codigo"], refusal["erros"][0]["codigo"]) == ("manifestacao_rejeitada", "575")


def test_the_queue_says_where_each_stream_stands(inbox):
    inbox.receive(3)
    nfe, cte, _ = inbox.read("/fila")["dados"]
    assert (nfe["situacao"], nfe["ultimo_nsu"], nfe["max_nsu"], nfe["lacunas"]) == ("em_espera", 3, 3, [])
    assert nfe["proxima_sincronizacao"] > nfe["ultima_resposta"]["em"]
    assert (cte["tipo"], cte["situacao"], cte["proxima_sincronizacao"]) == ("cte", "desligada", None)
