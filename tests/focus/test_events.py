import pytest
from django.utils import timezone

from issuance.engine import dispatch
from issuance.models import Event, Voiding
from tests.focus.client import Focus, download
from tests.focus.samples import JUSTIFICATION, note

LETTER = {"correcao": "O complemento do endereço é sala 12"}
RANGE = {"serie": "1", "numero_inicial": "7", "numero_final": 9, **JUSTIFICATION}


@pytest.fixture
def issued(shop, focus):
    return focus.issue("nfe", "a1", note(shop))


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(dispatch, "EVENT_SECONDS", 0.2)


def test_a_cancellation_is_made_once_however_often_it_is_asked_for(shop, focus, issued, authority):
    first, second = (focus.delete("/v2/nfe/a1", JUSTIFICATION) for _ in range(2))
    assert (first.status_code, first.json()["status"], first.json()["status_sefaz"]) == (
        200,
        "cancelado",
        "135",
    )
    assert second.json() == first.json()
    assert Event.objects.count() == len(authority.documents(shop, "cancelled")) == 1
    assert b"<procEventoNFe" in download(first.json()["caminho_xml_cancelamento"]).content
    assert focus.get("/v2/nfe/a1").json()["status"] == "cancelado"
    assert focus.post("/v2/nfe/a1/carta_correcao", LETTER).json()["mensagem"] == "A nota fiscal foi cancelada"


def test_the_justification_may_be_in_the_query(focus, issued):
    assert focus.delete("/v2/nfe2/a1", **JUSTIFICATION).json()["status"] == "cancelado"


@pytest.mark.parametrize(
    "text",
    [None, "curta", "x" * 256, 10**20, "a" + " " * 20 + "b", "Pedido desfeito \0", "Pedido desfeito \ud800"],
)
def test_a_bad_justification_is_400(focus, issued, text):
    response = focus.delete("/v2/nfe/a1", {"justificativa": text})
    assert (response.status_code, response.json()["codigo"]) == (400, "requisicao_invalida")
    assert 'Parâmetro "justificativa"' in response.json()["mensagem"]
    assert not Event.objects.exists()


def test_only_an_authorized_note_takes_events(shop, focus, authority):
    authority.fault("authorization", "reject", code=778)
    focus.issue("nfe", "a1", note(shop))
    for response in (
        focus.delete("/v2/nfe/a1", JUSTIFICATION),
        focus.post("/v2/nfe/a1/carta_correcao", LETTER),
    ):
        assert (response.status_code, response.json()["codigo"]) == (422, "nfe_nao_autorizada")


def test_a_refused_cancellation_leaves_the_note_authorized(focus, issued, authority):
    authority.fault("event", "reject", code=501)
    answer = focus.delete("/v2/nfe/a1", JUSTIFICATION).json()
    assert (answer["status"], answer["status_sefaz"]) == ("erro_cancelamento", "501")
    assert focus.get("/v2/nfe/a1").json() == issued


def test_a_pending_cancellation_asks_the_client_to_retry(focus, issued, authority, impatient, clock):
    authority.fault("event", "unavailable")
    for _ in range(2):
        response = focus.delete("/v2/nfe/a1", JUSTIFICATION)
        assert (response.status_code, response.json()["codigo"]) == (503, "pending_operation")
        assert response["Retry-After"]
    authority.clear_faults()
    clock.run(minutes=1)
    assert focus.delete("/v2/nfe/a1", JUSTIFICATION).json()["status"] == "cancelado"
    assert Event.objects.count() == 1


def test_letters_are_numbered_and_a_repeat_makes_none(focus, issued):
    other = {"correcao": "O complemento do endereço é sala 13"}
    answers = [focus.post("/v2/nfe/a1/carta_correcao", body).json() for body in (LETTER, LETTER, other)]
    assert [answer["numero_carta_correcao"] for answer in answers] == [1, 1, 2]
    assert b"sala 12" in download(answers[0]["caminho_xml_carta_correcao"]).content
    assert (
        focus.get("/v2/nfe/a1", completa=1).json()["requisicao_carta_correcao"]["correcao"]
        == other["correcao"]
    )


def test_a_letter_behind_a_pending_one_is_to_be_retried(focus, issued, authority, impatient):
    authority.fault("event", "unavailable")
    for body in (LETTER, {"correcao": "Outro texto de correção"}):
        assert focus.post("/v2/nfe/a1/carta_correcao", body).status_code == 503
    assert Event.objects.count() == 1


def test_a_range_is_voided_once_and_listed(factory):
    focus = Focus(factory.focus_token)
    first, second = (focus.post("/v2/nfe/inutilizacao", RANGE).json() for _ in range(2))
    assert (first["status"], first["status_sefaz"], first["modelo"]) == ("autorizado", "102", "55")
    assert second == first
    assert b"ProcInutNFe" in download(first["caminho_xml"]).content
    today = timezone.localdate().isoformat()
    assert focus.get("/v2/nfe/inutilizacoes", cnpj=factory.tax_id, data_recebimento_final=today).json() == [
        first
    ]
    for query in ({"numero_inicial": 10}, {"numero_final": 6}, {"data_recebimento_final": "2020-01-01"}):
        assert focus.get("/v2/nfe/inutilizacoes", **query).json() == []
    assert focus.get("/v2/nfce/inutilizacoes").json() == []
    assert focus.get("/v2/nfe/inutilizacoes", data_recebimento_final="ontem").status_code == 400


def test_a_used_number_or_a_bad_range_is_not_voided(factory, shop):
    focus = Focus(factory.focus_token)
    focus.issue("nfe", "a1", note(factory))
    for change, status in [
        ({"numero_inicial": 1}, 422),
        ({"numero_final": 2}, 422),
        ({"cnpj": shop.tax_id}, 422),
        ({"numero_final": "9" * 30}, 400),
        ({"serie": None}, 400),
    ]:
        assert focus.post("/v2/nfe/inutilizacao", RANGE | change).status_code == status
    assert not Voiding.objects.exists()


def test_a_pending_voiding_asks_the_client_to_retry(factory, authority, impatient):
    authority.fault("home", "unavailable")
    for _ in range(2):
        assert Focus(factory.focus_token).post("/v2/nfce/inutilizacao", RANGE).status_code == 503
    assert Voiding.objects.count() == 1
