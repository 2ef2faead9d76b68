"""The clients against the simulator, which was written apart from them."""

import base64
import random
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from cryptography.hazmat.primitives.serialization import pkcs12
from stdnum.br import cnpj

from fiscal_project.demo.companies import SERVICE_DEFAULTS, TECHNICAL_CONTACT
from issuance.authority.answers import Verdict
from issuance.authority.distribution import CteDistribution, NfeDistribution, NfseDistribution
from issuance.authority.endpoints import Target
from issuance.authority.sefaz import Sefaz
from issuance.authority.sefin import Sefin
from issuance.authority.signing import Signer
from issuance.authority.transport import Connection, Trust
from issuance.layouts import nfe, nfse, printing
from issuance.layouts.drafts import Kind, Route, TechnicalContact
from issuance.layouts.nfe import events
from tests.authority import pki
from tests.bodies import acbr_note
from tests.layouts.cast import SHOP
from tests.printing.documents import words
from tests.running_demo import wait_until

REASON = "Emitida com os dados errados"


class Company:
    """A company in Paraná, with letters in its CNPJ."""

    def __init__(self, authority, signer, tax_id):
        self.signer = signer
        self.issuer = replace(
            SHOP,
            tax_id=tax_id,
            city_code="4106902",
            city="Curitiba",
            state="PR",
            postal_code="80010000",
            technical_contact=TechnicalContact(**TECHNICAL_CONTACT),
            service_defaults=SERVICE_DEFAULTS[1],
        )
        simulator = authority.simulator
        self.connection = Connection(self.signer, Trust(False, (str(simulator.root_path),)), 20)
        self.target = Target(False, simulator.tls_url)
        self.sefaz = self.client("PR")
        self.sefin = Sefin(self.connection, self.target)

    def client(self, authorizer, model=55):
        return Sefaz(self.connection, self.target, authorizer, model)

    def stream(self, kind):
        return kind(self.connection, self.target, self.issuer.tax_id, "41")

    def note(self, number=None, kind=Kind.NFE, route=None):
        number = number or random.randrange(1, 10**9)
        tree = acbr_note(self.issuer.tax_id, number, kind=kind, state="PR")["infNFe"]
        return nfe.prepare(tree, kind, self.issuer).seal(self.signer, 1, number, route or Route())

    def event(self, key, event_type, **detail):
        return events.seal_event(
            self.signer,
            self.issuer,
            key=key,
            event_type=event_type,
            sequence=1,
            detail=detail,
            at=datetime.now(UTC),
        )

    def dps(self):
        tree = {"serv": {"cServ": {"xDescServ": "Suporte"}}, "valores": {"vServPrest": {"vServ": "100.00"}}}
        return nfse.prepare(tree, self.issuer).seal(
            self.signer, 1, random.randrange(1, 10**9), Route(layout="B")
        )


@pytest.fixture
def company(authority):
    start = f"{random.SystemRandom().randrange(10**6):06}AB0001"
    tax_id = start + cnpj.calc_check_digits(start)
    issued = authority.post("/certificates", cnpj=tax_id, name="EMPRESA DE TESTE")
    key, leaf, others = pkcs12.load_key_and_certificates(
        base64.b64decode(issued["pfx"]), issued["password"].encode()
    )
    return Company(authority, Signer(key, [leaf, *others]), tax_id)


@pytest.mark.parametrize(("kind", "model"), [(Kind.NFE, 55), (Kind.NFCE, 65)])
def test_a_note_is_authorized_found_again_and_printed(company, kind, model):
    sefaz, note = company.client("PR", model), company.note(7, kind)
    assert (sefaz.status("41").verdict, sefaz.query(note.key).verdict) == (Verdict.UP, Verdict.NOT_FOUND)
    answer = sefaz.authorize(note.xml)
    assert (answer.verdict, answer.digest) == (Verdict.AUTHORIZED, note.digest), answer.message
    assert sefaz.authorize(note.xml).verdict in (Verdict.DUPLICATE, Verdict.AUTHORIZED)
    assert sefaz.query(note.key).protocol == answer.protocol
    rival = sefaz.authorize(company.note(7, kind).xml)
    assert (rival.verdict, rival.key) == (Verdict.NUMBER_TAKEN, note.key)
    assert answer.protocol in words(printing.danfe(nfe.with_protocol(note.xml, answer.receipt)))


@pytest.mark.parametrize(
    ("fault", "verdict", "afterwards"),
    [
        ({"fault": "lose_reply"}, Verdict.UNKNOWN, [Verdict.AUTHORIZED]),
        ({"fault": "drop_request"}, Verdict.UNKNOWN, [Verdict.NOT_FOUND]),
        ({"fault": "garbage"}, Verdict.UNKNOWN, [Verdict.NOT_FOUND, Verdict.AUTHORIZED]),
        ({"fault": "delay", "seconds": 2}, Verdict.UNKNOWN, [Verdict.NOT_FOUND, Verdict.AUTHORIZED]),
        ({"fault": "unavailable"}, Verdict.UNAVAILABLE, [Verdict.NOT_FOUND]),
        ({"fault": "reject"}, Verdict.REJECTED, [Verdict.NOT_FOUND]),
    ],
    ids=lambda value: value["fault"] if isinstance(value, dict) else "",
)
@pytest.mark.parametrize("service", ["authorization", "nfse"])
def test_each_fault_has_a_verdict_that_the_ledger_bears_out(
    authority, company, service, fault, verdict, afterwards
):
    client, sealed = (company.sefin, company.dps()) if service == "nfse" else (company.sefaz, company.note())
    assert client.query(sealed.key).verdict is Verdict.NOT_FOUND  # and the connection is open
    if fault["fault"] == "reject":
        fault = fault | {"code": "E0312" if service == "nfse" else "778"}
    authority.fault(service, count=1, **fault)
    sender = (
        replace(client, connection=replace(company.connection, timeout=0.5)) if "seconds" in fault else client
    )
    if (service, verdict) == ("nfse", Verdict.UNAVAILABLE):
        verdict = Verdict.UNKNOWN  # a 503 may come from a proxy that had passed the request on
    answer = sender.authorize(sealed.xml)
    assert answer.verdict is verdict, answer.raw
    assert client.query(sealed.key).verdict in afterwards
    # A delayed request outlives its sender, and must not be answered during another test.
    wait_until(lambda: any(row["fault"] for row in authority.get("/requests", cnpj=company.issuer.tax_id)))


def test_an_unknown_certificate_is_a_certificate_fault(company):
    stranger = replace(company.connection, signer=pki.company("stranger"))
    assert replace(company.sefaz, connection=stranger).status("41").verdict is Verdict.CERTIFICATE


def test_the_svc_authorizes_while_the_home_authorizer_is_down(authority, company):
    authority.fault("home", "unavailable")
    assert company.sefaz.status("41").verdict is Verdict.UNAVAILABLE
    note = company.note(route=Route(7, datetime.now(UTC), "Autorizador fora do ar"))
    assert company.client("SVC-RS").authorize(note.xml).verdict is Verdict.AUTHORIZED


def test_a_cancellation_whose_reply_was_lost_is_found_by_a_query(authority, company):
    note = company.note()
    protocol = company.sefaz.authorize(note.xml).protocol
    letter = company.event(note.key, "110110", xCorrecao="Correção do endereço")
    assert company.sefaz.send_event(letter.xml).verdict is Verdict.REGISTERED
    cancellation = company.event(note.key, "110111", nProt=protocol, xJust=REASON)
    authority.fault("event", "lose_reply", count=1)
    assert company.sefaz.send_event(cancellation.xml).verdict is Verdict.UNKNOWN
    assert company.sefaz.send_event(cancellation.xml).verdict is Verdict.DUPLICATE
    found = company.sefaz.query(note.key)
    assert (found.verdict, found.digest, found.protocol) == (Verdict.CANCELLED, note.digest, protocol)
    stored = {event.digest: event.xml for event in found.events}
    assert REASON in words(printing.event_receipt(stored[cancellation.digest]))
    assert "Correção do endereço" in words(printing.correction_letter(stored[letter.digest], note.xml))


def test_a_voided_number_is_refused_and_voiding_it_again_succeeds(company):
    voiding = events.seal_voiding(
        company.signer,
        company.issuer,
        kind=Kind.NFE,
        year=datetime.now(UTC).year,
        series=1,
        first=5,
        last=6,
        justification=REASON,
    )
    first, second = company.sefaz.void(voiding.xml), company.sefaz.void(voiding.xml)
    assert (first.verdict, second.verdict, second.code) == (Verdict.REGISTERED, Verdict.REGISTERED, "563")
    assert company.sefaz.authorize(company.note(5).xml).verdict is Verdict.NUMBER_VOIDED
    assert first.protocol in words(
        printing.event_receipt(events.voiding_with_receipt(voiding.xml, first.receipt))
    )


def test_a_service_invoice_is_issued_found_cancelled_and_printed(company):
    sefin, dps = company.sefin, company.dps()
    issued = sefin.authorize(dps.xml)
    assert (issued.verdict, issued.digest) == (Verdict.AUTHORIZED, dps.digest), issued.message
    assert (sefin.authorize(dps.xml).verdict, sefin.query(dps.key).key) == (Verdict.DUPLICATE, issued.key)
    assert sefin.voiding_events(issued.key).verdict is Verdict.AUTHORIZED
    request = nfse.seal_cancellation(
        company.signer,
        company.issuer,
        key=issued.key,
        reason_code=1,
        justification=REASON,
        at=datetime.now(UTC),
    )
    assert [sefin.send_event(request.xml).verdict for _ in range(2)] == [
        Verdict.REGISTERED,
        Verdict.DUPLICATE,
    ]
    (event,) = sefin.voiding_events(issued.key).events
    assert (event.type, event.digest) == ("101101", request.digest)
    assert sefin.agreement("4106902").active
    assert issued.key in words(printing.danfse(issued.receipt))
    assert REASON in words(printing.event_receipt(event.xml, issued.receipt))
    page = company.stream(NfseDistribution).after(0)
    assert [item.schema for item in page.documents] == ["NFSE", "EVENTO"], page.answer.raw


def test_distribution_pages_looks_up_and_blocks(authority, company):
    keys = authority.post("/distribution", cnpj=company.issuer.tax_id, role="carrier", count=3)["keys"]
    stream = company.stream(NfeDistribution)
    page = stream.after(0)
    assert (page.answer.verdict, len(page.documents), page.last_nsu) == (Verdict.DOCUMENTS, 3, page.max_nsu)
    assert stream.single(page.documents[1].nsu).documents == [page.documents[1]]
    assert keys[0].encode() in stream.by_key(keys[0]).documents[0].content
    early = stream.after(page.last_nsu)
    assert (early.answer.verdict, early.max_nsu) == (Verdict.BLOCKED, None)
    assert company.stream(CteDistribution).after(0).answer.verdict is Verdict.NO_DOCUMENTS
