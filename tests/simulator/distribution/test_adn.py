import pytest
from lxml import etree

from fiscal_project.simulator.nfse.layouts import EVENT, LAYOUTS

from ..nfse.provider import Provider, taker
from ..nfse.swagger import departures
from ..nfse.taxpayer import new_cnpj, unzipped, value, verify_signatures


@pytest.fixture
def company(authority):
    return Provider(authority.simulator)


def offer(authority, company, **options):
    return authority.post("/distribution", cnpj=company.cnpj, kind="nfse", **options)["keys"]


def feed(company, nsu=0, **query):
    return company.get(f"/contribuintes/DFe/{nsu}", **query).json()["LoteDFe"]


def kinds(items):
    return [item.get("TipoEvento", item["TipoDocumento"]) for item in items]


def document(item):
    return etree.fromstring(unzipped(item["ArquivoXml"]))


def test_one_feed_mixes_issued_notes_received_notes_and_events(authority, company):
    supplier = Provider(authority.simulator)
    issued, _ = company.issue()
    received, _ = supplier.issue(taker=taker(company.cnpj))
    supplier.event(received)
    items = feed(company)
    assert [(item["NSU"], item["ChaveAcesso"]) for item in items] == [
        (1, issued),
        (2, received),
        (3, received),
    ]
    assert kinds(items) == ["NFSE", "NFSE", "CANCELAMENTO"]
    assert kinds(feed(supplier)) == ["NFSE", "CANCELAMENTO"]
    assert kinds(company.get(f"/contribuintes/NFSe/{received}/Eventos").json()["LoteDFe"]) == kinds(items[1:])
    assert supplier.get(f"/contribuintes/NFSe/{issued}/Eventos").json()["Erros"][0]["Codigo"] == "E2240"


def test_pages_hold_fifty_can_be_read_again_and_end_in_404(authority, company):
    offer(authority, company, xml=["x"] * 52)
    assert [len(feed(company, nsu)) for nsu in (0, 50, 0)] == [50, 2, 50]
    assert [item["NSU"] for item in feed(company, 7, lote="false")] == [7]
    end = company.get("/contribuintes/DFe/52")
    assert (end.status_code, end.json()["StatusProcessamento"]) == (404, "NENHUM_DOCUMENTO_LOCALIZADO")
    assert end.json()["Erros"][0]["Codigo"] == "E2220"


@pytest.mark.parametrize("layout", "AB")
def test_made_notes_are_valid_and_signed_in_the_layout_being_played(authority, company, layout):
    authority.post("/settings", nfse_layout=layout)
    offer(authority, company, count=10)
    for note in map(document, feed(company)):
        assert (LAYOUTS[layout].nfse.error(note), verify_signatures(note)) == (None, 2)
        assert value(note, "toma/CNPJ") == company.cnpj


@pytest.mark.parametrize(
    ("kind", "name", "status"),
    [
        ("cancellation", "CANCELAMENTO", "cancelled"),
        ("105104", "CANCELAMENTO_DEFERIDO_ANALISE_FISCAL", "cancelled"),
        ("105105", "CANCELAMENTO_INDEFERIDO_ANALISE_FISCAL", "authorized"),
        ("305101", "CANCELAMENTO_POR_OFICIO", "cancelled"),
    ],
)
def test_the_control_api_registers_the_events_of_the_city(authority, company, kind, name, status):
    key, _ = company.issue()
    authority.post("/distribution/events", key=key, type=kind)
    [item] = feed(company, 1)
    assert (item["TipoEvento"], EVENT.error(document(item))) == (name, None)
    assert authority.get("/documents", cnpj=company.cnpj)[0]["status"] == status


def test_given_notes_and_events_are_recognized(authority, company):
    key, _ = company.issue()
    company.event(key)
    other = Provider(authority.simulator)
    texts = [unzipped(item["ArquivoXml"]).decode() for item in feed(company)]
    assert authority.post("/distribution", cnpj=other.cnpj, xml=texts)["keys"] == [key, key]
    assert kinds(feed(other)) == ["NFSE", "CANCELAMENTO"]


def test_a_note_offered_by_key_only_is_found_by_key_alone(authority, company):
    [key] = offer(authority, company, count=1, by_key_only=True)
    assert feed(company) == []
    assert kinds(company.get(f"/contribuintes/NFSe/{key}/Eventos").json()["LoteDFe"]) == ["NFSE"]


def test_a_certificate_reads_the_branches_of_its_root_only(authority, company):
    branch = Provider(authority.simulator, new_cnpj(company.cnpj[:8], "0002"))
    offer(authority, branch, count=1)
    assert (len(feed(company)), len(feed(company, cnpjConsulta=branch.cnpj))) == (0, 1)
    refused = Provider(authority.simulator).get("/contribuintes/DFe/0", cnpjConsulta=branch.cnpj)
    assert (refused.status_code, refused.json()["StatusProcessamento"]) == (400, "REJEICAO")


def test_faults_give_503_429_and_a_rejection(authority, company):
    authority.fault("distribution", "unavailable", count=1, cnpj=company.cnpj)
    authority.fault("distribution", "reject", count=1, code=429)
    authority.fault("distribution", "reject", count=1)
    assert [company.get("/contribuintes/DFe/0").status_code for _ in range(4)] == [503, 429, 400, 404]


def test_answers_fit_the_swagger(company):
    key, _ = company.issue()
    company.event(key)
    routes = {
        "/DFe/{NSU}": ("DFe/0", "DFe/9", "DFe/x"),
        "/NFSe/{ChaveAcesso}/Eventos": (f"NFSe/{key}/Eventos", "NFSe/1/Eventos"),
    }
    for route, paths in routes.items():
        for path in paths:
            assert departures("adn-contribuinte", route, company.get(f"/contribuintes/{path}")) == set()
