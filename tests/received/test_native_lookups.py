import pytest

from issuance.layouts.keys import check_digit
from tests.calling import answered, at_once
from tests.outbox.subscribing import subscribe
from tests.received.inbox import Inbox


def unknown_key(like):
    start = like[:25] + "999999999" + like[34:43]
    return start + check_digit(start)


def test_a_miss_asks_the_authority_once_however_many_ask_together(inbox):
    first, key = inbox.offer(2, by_key_only=True)
    inbox.read(f"/{first}")
    before = inbox.requests()
    notes = at_once([lambda: inbox.read(f"/{key}")] * 4)
    assert {(note["chave"], note["completa"], note["origem"]) for note in notes} == {(key, True, "consulta")}
    assert inbox.requests() == before + 1


@pytest.mark.parametrize("typed", ["123", "3" * 44, "x" * 500])
@pytest.mark.parametrize("rest", ["", "/xml", "/eventos"])
def test_a_bad_key_is_422(inbox, typed, rest):
    assert answered(inbox.get(f"/{typed}{rest}"), 422)["codigo"] == "chave_invalida"


def test_each_kind_of_miss_has_its_own_code(inbox, outsider, authority, clock):
    old, later = inbox.offer(2, by_key_only=True)
    [theirs] = Inbox(authority, outsider, clock).offer()
    inbox.sync("nfe")
    missing = answered(inbox.get(f"/{unknown_key(old)}"), 404)
    assert (missing["codigo"], missing["codigo_sefaz"]) == ("nao_encontrada_na_sefaz", "217")
    assert missing["proxima_sincronizacao"] == inbox.read("/fila")["dados"][0]["proxima_sincronizacao"]
    assert answered(inbox.get(f"/{theirs}"), 403)["codigo"] == "empresa_nao_participa"

    authority.fault("distribution", "unavailable", cnpj=inbox.member.tax_id)
    down = inbox.get(f"/{later}")
    assert (answered(down, 503)["codigo"], down.has_header("Retry-After")) == ("sefaz_indisponivel", True)
    authority.clear_faults()

    clock.skip(days=100)
    assert answered(inbox.get(f"/{old}"), 410)["codigo"] == "fora_do_prazo"


def test_past_the_quota_the_answer_is_429_and_the_authority_blocks_nothing(inbox, authority):
    blocks = authority.answers(656)
    responses = [inbox.get(f"/{key}") for key in inbox.offer(22, by_key_only=True)]
    assert [each.status_code for each in responses[:15]] == [200] * 15
    assert answered(responses[-1], 429)["codigo"] == "limite_de_consultas"
    assert 3000 < int(responses[-1]["Retry-After"]) < 4000
    assert authority.answers(656) == blocks


def test_a_trucks_keys_are_answered_or_queued_and_each_arrival_is_announced(
    inbox, receiver, authority, clock
):
    subscribe(inbox.member, receiver, eventos=["consulta.concluida"])
    [stored], blocks = inbox.receive(), authority.answers(656)
    waiting = inbox.offer(25, by_key_only=True)
    absent = unknown_key(stored)
    asked = answered(inbox.post("/consultas", chaves=[f"NFe{stored}", "12", absent, *waiting]), 202)
    assert (asked["encontradas"], asked["nao_obtidas"], asked["na_fila"]) == (1, 1, 26)
    assert asked["dados"][0]["recebida"]["chave"] == stored
    assert (asked["dados"][1]["chave"], asked["dados"][1]["erro"]["codigo"]) == ("12", "chave_invalida")

    def progress():
        return answered(inbox.native.get(f"/v1/recebidas/consultas/{asked['id']}"), 200)

    clock.run(minutes=5)
    assert 0 < progress()["na_fila"] < 26
    clock.run(hours=3)
    done = progress()
    assert (done["status"], done["encontradas"]) == ("concluida", 26)
    assert done["dados"][1] == asked["dados"][1]
    assert done["dados"][2]["erro"]["codigo"] == "nao_encontrada_na_sefaz"
    announced = sorted(
        (each["dados"]["chave"], each["dados"]["status"]) for each in inbox.delivered(receiver)
    )
    assert announced == sorted([(absent, "nao_obtida"), *((key, "encontrada") for key in waiting)])
    assert authority.answers(656) == blocks


@pytest.mark.parametrize("keys", [[], "abc", [None], [{}], ["\0"], ["\ud800"], ["1"] * 501])
def test_a_bad_list_of_keys_is_422(inbox, keys):
    assert answered(inbox.post("/consultas", chaves=keys), 422)["campo"].startswith("chaves")
