import pytest

from issuance.models import Event, HistoryEntry, Voiding
from tests.acbr.client import Acbr, answered, note, refused, root_tag
from tests.calling import at_once

WRONG_STATE = "Operação não permitida para a situação atual do documento."


def voiding(member, first=10, last=12, **changes):
    return {
        "ambiente": "homologacao",
        "cnpj": member.tax_id,
        "ano": 26,
        "serie": 1,
        "numero_inicial": first,
        "numero_final": last,
        "justificativa": "Números pulados por falha do sistema",
        **changes,
    }


@pytest.mark.parametrize("kind", ["nfe", "nfce"])
def test_a_note_is_cancelled_once_even_with_an_empty_body(api, shop, authority, kind):
    issued = api.issue(kind, reference="a1")
    path = f"/{kind}/{issued['id']}"
    assert api.get(f"{path}/cancelamento").status_code == 404

    event = answered(api.post(f"{path}/cancelamento"))

    assert (event["status"], event["codigo_status"], event["chave_acesso"]) == (
        "registrado",
        135,
        issued["chave"],
    )
    assert answered(api.post(f"{path}/cancelamento", {"justificativa": "Outro motivo qualquer"})) == event
    assert (
        answered(api.get(f"{path}/cancelamento"))
        == answered(api.get(f"/{kind}/eventos/{event['id']}"))
        == event
    )
    assert answered(api.get(f"/{kind}/eventos", dfe_id=issued["id"]))["data"] == [event]
    assert root_tag(api.get(f"{path}/cancelamento/xml")) == "procEventoNFe"
    assert root_tag(api.get(f"/{kind}/eventos/{event['id']}/xml")) == "procEventoNFe"
    assert api.issue(kind, reference="a1")["status"] == "cancelado"
    assert [each["status"] for each in authority.documents(shop)] == ["cancelled"]
    assert HistoryEntry.objects.filter(what="request", detail__path=f"{path}/cancelamento").count() == 2


def test_simultaneous_cancellations_and_a_lost_reply_make_one_event(api, shop, authority):
    path = f"/nfe/{api.issue()['id']}/cancelamento"
    authority.fault("event", "lose_reply", cnpj=shop.tax_id, count=1)
    events = at_once([lambda: answered(api.post(path))] * 6)
    assert {(each["id"], each["status"]) for each in events} == {
        (f"evt_{Event.objects.get().pk.hex}", "registrado")
    }


@pytest.mark.parametrize("text", ["curta", "x" * 256, "a\0" * 10, "\ud800" * 20, {"a": 1}], ids=range(5))
def test_a_bad_justification_is_named(api, text):
    error = refused(api.post(f"/nfe/{api.issue()['id']}/cancelamento", {"justificativa": text}))
    assert "O campo 'justificativa'" in error["message"]
    assert not Event.objects.exists()


def test_a_rejected_cancellation_leaves_the_note_and_may_be_tried_again(api, shop, authority):
    path = f"/nfe/{api.issue()['id']}"
    authority.fault("event", "reject", cnpj=shop.tax_id, code=501, count=1)
    event = answered(api.post(f"{path}/cancelamento"))
    assert (event["status"], event["codigo_status"]) == ("rejeitado", 501)
    assert answered(api.get(path))["status"] == "autorizado"
    assert answered(api.post(f"{path}/cancelamento"))["status"] == "registrado"


def test_a_rejected_note_takes_no_event(api, shop, authority):
    authority.fault("authorization", "reject", cnpj=shop.tax_id, code=778)
    path = f"/nfe/{api.issue()['id']}"
    assert WRONG_STATE in refused(api.post(f"{path}/cancelamento"))["message"]
    assert WRONG_STATE in refused(api.post(f"{path}/carta-correcao", {"correcao": "x" * 20}))["message"]


def test_letters_count_up_and_a_repeat_makes_none(api):
    path = f"/nfe/{api.issue()['id']}/carta-correcao"
    texts = ["O bairro correto é Centro", "O bairro correto é Centro", "O bairro correto é Jardins"]
    letters = [answered(api.post(path, {"correcao": text})) for text in texts]
    assert [(each["status"], each["numero_sequencial"]) for each in letters] == [
        ("registrado", n) for n in (1, 1, 2)
    ]
    assert answered(api.get(path)) == letters[-1]
    assert "Jardins" in api.get(f"{path}/xml").content.decode()
    assert "'correcao' é obrigatório" in refused(api.post(path, {"correcao": None}))["message"]


def test_synchronizing_reports_what_sefaz_holds_and_stops_short_of_its_limit(api):
    issued = api.issue()
    responses = [api.post(f"/nfe/{issued['id']}/sincronizar") for _ in range(5)]
    first = answered(responses[0])
    assert (first["status"], first["codigo_status"], first["chave"]) == ("sincronizado", 100, issued["chave"])
    assert refused(responses[-1], 429)["code"] == "TooManyRequests"
    assert int(responses[-1]["Retry-After"]) > 0


def test_synchronizing_without_an_answer_is_an_error_that_changes_nothing(api, shop, authority):
    issued = api.issue()
    authority.fault("query", "garbage", cnpj=shop.tax_id)
    assert answered(api.post(f"/nfe/{issued['id']}/sincronizar"))["status"] == "erro"
    assert answered(api.get(f"/nfe/{issued['id']}")) == issued


@pytest.mark.parametrize(("kind", "model"), [("nfe", 55), ("nfce", 65)])
def test_numbers_are_voided_once_and_never_issued(api, factory, kind, model):
    voided = answered(api.post(f"/{kind}/inutilizacoes", voiding(factory)))
    assert (voided["status"], voided["codigo_status"], voided["ano"], voided["modelo"]) == (
        "registrado",
        102,
        2026,
        model,
    )
    assert answered(api.post(f"/{kind}/inutilizacoes", voiding(factory, ano=2026))) == voided
    assert answered(api.get(f"/{kind}/inutilizacoes/{voided['id']}")) == voided
    assert root_tag(api.get(f"/{kind}/inutilizacoes/{voided['id']}/xml")) == "ProcInutNFe"
    assert "inutilizado" in refused(api.post(f"/{kind}", note(factory, 11, kind=kind)))["message"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"justificativa": "curta"}, "'justificativa'"),
        ({"ano": 1999}, "'ano'"),
        ({"numero_final": 9}, "faixa"),
        ({"numero_inicial": 1}, "já pertence"),
        ({"serie": None, "extra": 1}, "'extra' não é um campo conhecido; O campo 'serie' é obrigatório"),
    ],
)
def test_a_bad_voiding_is_refused(factory, changes, words):
    api = Acbr(factory)
    api.issue(number=2)
    assert words in refused(api.post("/nfe/inutilizacoes", voiding(factory, **changes)))["message"]
    assert not Voiding.objects.exists()


def test_another_account_reaches_no_event_or_voiding(api, factory, outsider):
    issued, stranger = api.issue(), Acbr(outsider, "production")
    path = f"/nfe/{issued['id']}"
    letter = answered(api.post(f"{path}/carta-correcao", {"correcao": "O bairro correto é Centro"}))
    voided = answered(api.post("/nfe/inutilizacoes", voiding(factory)))
    responses = [
        stranger.post(f"{path}/cancelamento"),
        stranger.post(f"{path}/sincronizar"),
        stranger.get(f"{path}/carta-correcao"),
        stranger.get("/nfe/eventos", dfe_id=issued["id"]),
        stranger.get(f"/nfe/eventos/{letter['id']}/xml"),
        stranger.get(f"/nfe/inutilizacoes/{voided['id']}"),
        stranger.post("/nfe/inutilizacoes", voiding(factory, 20, 21)),
    ]
    assert {each.status_code for each in responses} == {404}
