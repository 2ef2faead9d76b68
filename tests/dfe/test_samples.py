from decimal import Decimal

import pytest

from dfe_sync.documents.details import details_of
from dfe_sync.documents.importer import Effect, Incoming, import_documents
from dfe_sync.models import Origin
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
