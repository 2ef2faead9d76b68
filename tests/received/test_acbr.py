"""The client checks each answer against the vendor's Swagger."""

import pytest

from tests.acbr.client import Acbr, answered, refused, root_tag
from tests.printing.documents import words

ROOT = "/distribuicao/nfe"


def keys_of(documents):
    return [document["chave_acesso"] for document in documents]


def read_on(inbox, nsu):
    """What a client that loops until `max_nsu` gets, and where it stops."""
    keys = []
    while True:
        run = answered(inbox.distribute("dist-nsu", dist_nsu=nsu))
        keys, nsu = keys + keys_of(run["documentos"]), run["ultimo_nsu"]
        if nsu == run["max_nsu"]:
            return keys, nsu


def test_dist_nsu_pages_through_the_stored_records_and_no_parameter_reaches_the_authority(inbox, authority):
    keys = inbox.receive(52)
    inbox.offer()
    before = inbox.requests(), authority.get("/distribution", cnpj=inbox.member.tax_id)
    assert read_on(inbox, 0) == (keys, 52)
    for nsu, code in ((7, 138), (52, 137), (9000, 137)):
        run = answered(inbox.distribute("dist-nsu", dist_nsu=nsu, ignorar_tempo_espera=True))
        assert (run["status"], run["codigo_status"], run["dist_nsu"]) == ("concluido", code, nsu)
    inbox.clock.run(minutes=1)
    assert (inbox.requests(), authority.get("/distribution", cnpj=inbox.member.tax_id)) == before
    assert answered(inbox.acbr.get(f"{ROOT}/{run['id']}")) == inbox.acbr.listed(ROOT)[0] == run


def test_dist_nsu_never_takes_its_caller_past_a_gap_that_is_still_being_filled(inbox, authority):
    keys = inbox.receive(2) + inbox.offer(30)
    authority.post("/distribution/cursor", cnpj=inbox.member.tax_id, stream="nfe", pages=1)
    keys += inbox.offer(2)
    seen, nsu = [], 0
    for _ in range(8):
        inbox.sync()
        more, nsu = read_on(inbox, nsu)
        seen += more
    assert seen == keys


def test_with_downloads_off_dist_nsu_says_so_instead_of_nothing_new(inbox):
    assert "distribuicao_automatica" in refused(inbox.distribute("dist-nsu", dist_nsu=0))["message"]


def test_one_nsu_or_one_key_is_fetched_when_it_is_not_stored(inbox, outsider, authority):
    [first], [unlisted] = inbox.offer(), inbox.offer(by_key_only=True)
    assert keys_of(answered(inbox.distribute("cons-nsu", cons_nsu=1))["documentos"]) == [first]
    run = answered(inbox.distribute("cons-chave", cons_chave=unlisted))
    assert (keys_of(run["documentos"]), run["cons_chave"]) == ([unlisted], unlisted)
    [theirs] = authority.post("/distribution", cnpj=outsider.tax_id, count=1)["keys"]
    run = answered(inbox.distribute("cons-chave", cons_chave=theirs))
    assert (run["status"], run["codigo_status"], run["documentos"]) == ("erro", 640, [])


@pytest.mark.parametrize(
    ("question", "fields", "name"),
    [
        ("dist-nsu", {}, "dist_nsu"),
        ("cons-nsu", {"cons_nsu": 10**16}, "cons_nsu"),
        ("cons-chave", {"cons_chave": "1"}, "cons_chave"),
        ("outra", {}, "tipo_consulta"),
    ],
)
def test_a_bad_question_names_its_field(inbox, question, fields, name):
    assert name in refused(inbox.distribute(question, **fields))["message"]


def test_documents_are_listed_filtered_and_downloaded(inbox):
    [carried], [bought], _ = inbox.offer(), inbox.offer(role="recipient"), inbox.offer(kind="cte")
    inbox.event(carried, "cancellation")
    inbox.sync("nfe", "cte")
    api, path = inbox.acbr, f"{ROOT}/documentos"
    event, summary, note = api.listed(path)
    assert (event["tipo_evento"], event["nsu"], "data_evento" in event) == ("110111", 3, True)
    assert (summary["chave_acesso"], summary["resumo"], summary["schema"][:6]) == (bought, True, "resNFe")
    assert (note["emitente_cpf_cnpj"], note["valor_nfe"]) == (
        carried[6:20],
        float(inbox.read(f"/{carried}")["valor"]),
    )
    assert api.listed(path, tipo_documento="nota", forma_distribuicao="completa") == [note]
    assert api.listed(path, chave_acesso=carried) == [event, note]
    assert api.listed(path, dist_nsu=2) == [event, summary]
    assert answered(api.get(f"{path}/{note['id']}")) == note
    assert api.get(f"{path}/{note['id']}/xml").content == inbox.original(carried)
    assert root_tag(api.get(f"{path}/{summary['id']}/xml")) == "resNFe"
    assert "CANCELADA" in words(api.get(f"{path}/{note['id']}/pdf").content)
    assert "procNFe" in refused(api.get(f"{path}/{summary['id']}/pdf"))["message"]


def test_manifestations_take_notes_off_the_list_of_those_without_one(inbox):
    inbox.offer()
    aware, confirmed, silent = inbox.receive(3, "recipient")
    api, path = inbox.acbr, f"{ROOT}/manifestacoes"

    def manifest(key, code):
        return api.post(path, {**inbox.acbr_company, "chave_acesso": key, "tipo_evento": code})

    made = [answered(manifest(aware, "210210")), answered(manifest(confirmed, "210200"))]
    assert [(each["status"], each["codigo_status"]) for each in made] == [("registrado", 135)] * 2
    assert "justificativa" in refused(manifest(silent, "210240"))["message"]
    assert api.listed(path) == made[::-1]
    assert answered(api.get(f"{path}/{made[0]['id']}")) == made[0]
    assert keys_of(api.listed(f"{ROOT}/notas-sem-manifestacao")) == [silent]
    assert keys_of(api.listed(f"{ROOT}/notas-sem-manifestacao", conclusiva="true")) == [aware, silent]


def test_the_routes_need_their_scope(inbox):
    assert refused(Acbr(inbox.member, scope="nfe").get(ROOT, **inbox.acbr_company), 403)
