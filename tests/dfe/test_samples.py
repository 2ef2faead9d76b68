from decimal import Decimal

import pytest

from dfe_sync.documents.details import details_of
from dfe_sync.documents.importer import Effect, Incoming, import_documents
from dfe_sync.models import Origin, Piece
from issuance.authority.transport import Connection, Reply
from tests.dfe.feeds import records, status
from tests.dfe.workers import join_streams, one_turn
from tests.shared_files import reference_file

RECIPIENT = "23765766000162"


def sample(name, origin=Origin.DISTRIBUTION, folder="sefaz"):
    return Incoming(reference_file(f"{folder}/samples/{name}.xml").read_bytes(), origin)


@pytest.fixture
def buyer(cast):
    return cast.company(tax_id=RECIPIENT, environment="production").profile


def test_a_real_summary_is_upgraded_by_its_note(buyer):
    [summary] = import_documents(buyer, [sample("resNFe-2")])
    assert (summary.effect, summary.record.complete, summary.record.roles) == (Effect.NEW, False, "recipient")

    [note] = import_documents(buyer, [sample("nfeProc-55-signed-2")])

    record = note.record
    assert (note.effect, record.pk, record.version) == (Effect.UPDATED, summary.record.pk, 2)
    assert (record.status, record.complete, record.total, record.number) == ("authorized", True, 750, 11274)
    assert record.xml == sample("nfeProc-55-signed-2").content
    details = details_of(record)
    assert (details.freight_mode, details.volume_count, details.gross_weight) == ("9", 2, Decimal("21.5"))
    assert details.parties["recipient"].address["CEP"] == "05509001"
    assert [item["NCM"] for item in details.items] == ["07032090"]


@pytest.mark.parametrize(
    "name", ["nfeProc-55-signed-1", "nfeProc-55-signed-2", "procEventoNFe-210210-signed"]
)
def test_real_signatures_hold(buyer, name):
    [result] = import_documents(buyer, [sample(name, Origin.UPLOAD)])

    assert result.piece.signature_valid
    assert result.piece.key_agrees
    assert result.piece.digest_agrees is not False
    assert not result.record.confirmed


def test_real_events_are_told_apart(buyer):
    names = ["procEventoNFe-110110-signed", "procEventoNFe-210210-signed", "resEvento-610600"]

    letter, awareness, other = import_documents(buyer, [sample(name) for name in names])

    assert letter.record.letter_sequence == 1
    assert letter.record.letter_text
    assert (awareness.record.manifestation, awareness.record.roles) == ("210210", "issuer")
    assert (other.piece.event_type, other.record.status, other.record.event_count) == ("610600", "unknown", 1)


def test_a_freight_bill_and_a_service_invoice_are_read(buyer):
    batch = [sample("mock-cteProc-400-unsigned"), sample("nfse-ibscbs-synthetic", folder="nfse")]

    freight, service = (result.record for result in import_documents(buyer, batch))

    assert (freight.kind, freight.total, freight.roles) == ("cte", Decimal("221.19"), "")
    assert details_of(freight).parties["payer"].name == "INDUSTRIA FANTASMA DE TESTE"
    assert (service.kind, service.total, service.number) == ("nfse", 1000, 1)
    assert details_of(service).items[0]["cTribNac"] == "010101"


def test_a_real_page_is_stored_with_its_cursor(feeds, carrier, monkeypatch):
    page = reference_file("sefaz/samples/soap-retDistDFeInt-138-trimmed.xml").read_bytes()
    join_streams()
    monkeypatch.setattr(Connection, "request", lambda *arguments: Reply(200, page))

    one_turn()

    stream = status(carrier)
    assert (stream.cursor, stream.max_nsu, stream.state) == (16264, 20175, "queued")
    forms = Piece.objects.order_by("nsu").values_list("form", flat=True)
    assert list(forms) == ["event_summary"] * 3 + ["summary"] * 3
    assert list(records(carrier).order_by("version").values_list("status", "total", "event_count")) == [
        ("unknown", None, 1),
        ("unknown", None, 2),
        *(("authorized", Decimal(total), 0) for total in ("82.11", "750.00", "2659.55")),
    ]
    # The sample keeps 6 of its page's documents.
    assert sum(gap.remaining for gap in stream.gaps) == 16264 - 16217 + 1 - 6
