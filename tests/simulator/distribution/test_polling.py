import warnings

import pytest
import urllib3
from pynfe.processamento.comunicacao import ComunicacaoSefaz

from fiscal_project.simulator import Simulator
from fiscal_project.simulator.identifiers import complete_cnpj

from ..taxpayer import CPF, shared_key
from .reader import Page, Reader

DAY = 24 * 60
both_streams = pytest.mark.parametrize("stream", ["nfe", "cte"])


def test_pynfe_pages_through_the_feed_and_queries_by_nsu_and_key(reader, tmp_path):
    class Pointed(ComunicacaoSefaz):
        def _get_url_an(self, consulta):
            return reader.control("GET", "/endpoints")["distribution"]

    def ask(**query):
        with warnings.catch_warnings(action="ignore", category=urllib3.exceptions.InsecureRequestWarning):
            return Page(client.consulta_distribuicao(cnpj=reader.cnpj, **query).content)

    pfx, password = reader.simulator.ca.issue(reader.cnpj, "Transportadora", key=shared_key())
    (tmp_path / "a1.pfx").write_bytes(pfx)
    client = Pointed("sp", str(tmp_path / "a1.pfx"), password, homologacao=True)
    keys = reader.offer(count=105)
    pages = [ask(nsu=0)]
    while pages[-1].last < pages[-1].highest:
        pages.append(ask(nsu=pages[-1].last))
    assert [len(page.nsus) for page in pages] == [50, 50, 5]
    assert [note.findtext(".//{*}chNFe") for page in pages for note in page.documents] == keys
    assert ask(nsu=3, consulta_nsu_especifico=True).texts == ask(chave=keys[2]).texts == [pages[0].texts[2]]
    assert ask(nsu=105).code == 656


@both_streams
@pytest.mark.parametrize(("count", "code"), [(0, 137), (2, 138)])
def test_polling_within_an_hour_of_catching_up_is_overuse(reader, wait, stream, count, code):
    reader.offer(count=count, kind=stream)
    assert reader.after(0, stream=stream).code == code
    reader.offer(count=1, kind=stream)
    wait(59)
    refused = reader.after(count, stream=stream)
    assert (refused.code, refused.last, refused.highest) == (656, count, 0)
    assert "aguardado 1 hora" in refused.reason
    wait(61)
    assert reader.after(count, stream=stream).nsus == [count + 1]


def test_any_request_during_a_block_restarts_its_hour(reader, wait):
    [key] = reader.offer(count=1)
    assert [reader.after(nsu).code for nsu in (0, 1)] == [138, 656]
    wait(50)
    assert reader.by_key(key).code == 656
    wait(50)
    assert reader.after(1).code == 656
    assert reader.after(0, stream="cte").code == 137
    wait(61)
    assert reader.after(1).code == 137


@pytest.mark.parametrize("wrong", [0, 49, 51])
def test_only_the_last_nsu_returned_continues_the_sequence(reader, wrong):
    reader.offer(xml=["x"] * 60)
    reader.after(0)
    refused = reader.after(wrong)
    assert (refused.code, refused.last, refused.highest) == (656, 50, 0)
    assert "ultNSU" in refused.reason


def test_a_first_poll_may_start_anywhere_up_to_the_highest_nsu(reader):
    reader.offer(count=3)
    assert (reader.after(4).code, reader.at(4).code, reader.after(2).nsus) == (589, 589, [3])


def test_another_program_moves_the_shared_cursor_and_the_gap_is_read_by_nsu(reader, wait):
    reader.offer(xml=[f"document {nsu}" for nsu in range(1, 161)])
    reader.after(0)
    reader.control("POST", "/distribution/cursor", {"cnpj": reader.cnpj, "stream": "nfe", "pages": 2})
    assert reader.after(50).last == 150
    assert reader.state_of() == {"max_nsu": 160, "cursor": 150, "waiting": False, "blocked": True}
    wait(61)
    assert reader.at(51).texts == [b"document 51"]
    assert reader.after(150).last == 160


def test_queries_by_nsu_and_key_share_twenty_an_hour_and_leave_the_cursor_alone(reader, wait):
    [key] = reader.offer(count=1)
    assert {page.code for _ in range(10) for page in (reader.at(1), reader.by_key(key))} == {138}
    assert reader.after(0).nsus == [1]
    assert reader.at(1).code == 656
    wait(61)
    assert reader.by_key(key).code == 138


def test_a_certificate_reads_its_own_root_only_and_a_stranger_earns_nobody_a_block(reader, new_reader):
    branch = new_reader(cnpj=complete_cnpj(reader.cnpj[:8] + "0002"))
    branch.offer(count=1)
    assert reader.after(0, CNPJ=branch.cnpj).nsus == [1]
    assert new_reader().after(0, CNPJ=branch.cnpj).code == 593
    assert reader.after(0, CNPJ=None, CPF=CPF).code == 472
    assert not branch.state_of()["blocked"]


def test_a_malformed_request_is_rejected(reader):
    assert reader.ask({"distNSU": {"ultNSU": 0}}).code == 215
    assert reader.after(0, tpAmb=1).code == 252
    assert reader.after(0, stream="cte", cUFAutor=None).code == 215
    assert reader.by_key("1" * 44, stream="cte").code == 215


def test_documents_last_ninety_days(reader, wait):
    [old] = reader.offer(count=1)
    wait(91 * DAY)
    reader.offer(count=1)
    assert (reader.by_key(old).code, reader.at(1).code, reader.after(0).nsus) == (632, 137, [2])


@pytest.mark.parametrize(("fault", "cursor"), [("lose_reply", 1), ("drop_request", None)])
def test_a_lost_reply_moves_the_cursor_and_a_dropped_request_does_not(reader, fault, cursor):
    reader.offer(count=1)
    reader.fault("distribution", fault, count=1, cnpj=reader.cnpj)
    with pytest.raises(urllib3.exceptions.ProtocolError):
        reader.after(0)
    assert reader.state_of()["cursor"] == cursor


def test_an_outage_or_injected_rejection_leaves_the_feed_as_it_was(reader):
    reader.offer(count=1)
    reader.fault("distribution", "unavailable", count=1)
    reader.fault("distribution", "reject", count=1, code=593)
    assert [reader.after(0).code for _ in range(3)] == [108, 593, 138]


def test_feeds_cursors_and_waits_outlive_a_restart(authority_folder):
    cnpj, seen = complete_cnpj("712345670001"), []
    for nsu in (0, 1):
        simulator = Simulator(authority_folder).start()
        try:
            reader = Reader(simulator, "SP", cnpj)
            reader.offer(count=1)
            page = reader.after(nsu)
            seen.append((page.code, page.last, reader.state_of()["max_nsu"]))
        finally:
            simulator.stop()
    assert seen == [(138, 1, 1), (656, 1, 2)]
