"""Anyone can send a file. No dialect may let it pass for the authority's word."""

import re

from tests.acbr.client import answered
from tests.printing.documents import words
from tests.received.inbox import Inbox


def in_vendor_dialects(inbox):
    focus = [row["chave_nfe"] for row in inbox.focus.get("/v2/nfes_recebidas").json()]
    return focus, [row["chave_acesso"] for row in inbox.acbr.listed("/distribuicao/nfe/documentos")]


def test_a_copy_is_marked_or_withheld_everywhere_until_the_authority_confirms_it(inbox, receiver, clock):
    answered(inbox.focus.post("/v2/hooks", {"event": "nfe_recebida", "url": receiver.url}))
    [key] = inbox.offer(by_key_only=True)
    inbox.upload(inbox.original(key))
    note = inbox.read(f"/{key}")
    assert (note["situacao"], note["confirmada"], note["protocolo"]) == ("nao_confirmada", False, None)
    assert note["procedencia"]["assinatura_confere"] is True
    assert (inbox.keys(situacao="autorizada"), inbox.keys(situacao="nao_confirmada")) == ([], [key])
    assert inbox.get(f"/{key}/xml")["Carimbo-Confirmado"] == "false"
    doubtful = words(inbox.get(f"/{key}/pdf").content)
    assert "NÃO CONFIRMADA PELA SEFAZ" in doubtful
    assert in_vendor_dialects(inbox) == ([], [])
    assert [
        inbox.focus.get(f"/v2/nfes_recebidas/{key}{end}").status_code for end in ("", ".xml", ".pdf")
    ] == [404] * 3
    assert answered(inbox.distribute("cons-chave", cons_chave=key))["documentos"] == []

    clock.run(minutes=5)
    note = inbox.read(f"/{key}")
    assert (note["situacao"], note["confirmada"]) == ("autorizada", True)
    assert note["protocolo"] not in doubtful
    assert note["protocolo"] in words(inbox.get(f"/{key}/pdf").content)
    assert in_vendor_dialects(inbox) == ([key], [key])
    assert [each["chave_nfe"] for each in inbox.delivered(receiver)] == [key]


def test_acbrs_total_takes_in_a_copy_that_is_confirmed_long_after_it_came(inbox, clock):
    def total(**query):
        page = answered(
            inbox.acbr.get("/distribuicao/nfe/documentos", inlinecount=1, **inbox.acbr_company, **query)
        )
        assert page["@count"] == len(page["data"])
        return page["@count"]

    inbox.receive()
    [key] = inbox.offer(by_key_only=True)
    inbox.upload(inbox.original(key))
    clock.skip(minutes=30)
    assert (total(), total(tipo_documento="evento"), total(chave_acesso=key)) == (1, 0, 0)

    clock.run(minutes=5)

    assert (total(), total(tipo_documento="evento"), total(chave_acesso=key)) == (2, 0, 1)


def test_an_altered_copy_is_never_served_as_the_note(inbox, outsider, authority, clock):
    [key] = Inbox(authority, outsider, clock).offer()
    inbox.upload(inbox.original(key).replace(b"<xProd>", b"<xProd>Falso "))
    clock.run(minutes=5)
    [row] = inbox.read()["dados"]
    assert (row["situacao"] in ("nao_confirmada", "refutada"), row["papeis"]) == (True, [])
    assert in_vendor_dialects(inbox) == ([], [])


def test_an_unconfirmed_cancellation_changes_nothing(inbox):
    key, other = inbox.receive(2)
    inbox.event(other, "cancellation")
    inbox.sync()
    genuine = inbox.focus.get(f"/v2/nfes_recebidas/{other}/cancelamento.xml").content
    inbox.upload(genuine.replace(other.encode(), key.encode()))
    note = inbox.read(f"/{key}")
    assert (note["situacao"], note["cancelamento"], note["eventos_nao_confirmados"]) == (
        "autorizada",
        None,
        1,
    )
    [event] = inbox.read(f"/{key}/eventos")["dados"]
    assert (event["confirmado"], event["protocolo"]) == (False, None)
    assert inbox.get(f"/{key}/eventos/{event['id']}/pdf").status_code == 422
    assert inbox.focus.get(f"/v2/nfes_recebidas/{key}/cancelamento.xml").status_code == 404
    assert "requisicao_cancelamento" not in inbox.focus.get(f"/v2/nfes_recebidas/{key}", completa=1).json()
    assert len(inbox.acbr.listed("/distribuicao/nfe/documentos", chave_acesso=key)) == 1


def test_a_protocol_that_the_sender_made_up_is_not_confirmed_with_the_note(inbox, clock):
    [key] = inbox.offer(by_key_only=True)
    invented = "999999999999999"
    inbox.upload(re.sub(rb"<nProt>[0-9]+", f"<nProt>{invented}".encode(), inbox.original(key)))
    clock.run(minutes=5)
    assert inbox.read(f"/{key}")["protocolo"] != invented
    assert invented not in words(inbox.get(f"/{key}/pdf").content)
    assert invented.encode() not in inbox.focus.get(f"/v2/nfes_recebidas/{key}", completa=1).content
    assert invented not in str(inbox.acbr.listed("/distribuicao/nfe/documentos"))
