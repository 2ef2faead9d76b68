"""What the readers and layouts make, judged by the simulator's own rules."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from stdnum.br import cnpj

from fiscal_project.simulator.pki import CertificateAuthority
from issuance.authority.endpoints import Target, home_authorizer
from issuance.authority.roots import Trust
from issuance.authority.sefaz import Sefaz
from issuance.authority.signing import Signer
from issuance.authority.transport import Connection
from issuance.dialects.acbr import note_reader
from issuance.dialects.focus.notes import read_note
from issuance.layouts import nfe
from issuance.layouts.drafts import Kind, Route
from issuance.layouts.nfe import events
from issuance.layouts.nfe.numbering import draw_code
from tests.bodies import CAPITALS, acbr_note, focus_item, focus_note
from tests.layouts.cast import CONTACT, REASON, SHOP, contingency
from tests.readers.taxed_items import REFORM, SERVICE, SUBSTITUTED
from tests.shared_files import reference_file


@cache
def private_key():
    return rsa.generate_private_key(65537, 2048)


class Company:
    """A new one for each test, since the simulator remembers every note."""

    def __init__(self, simulator, state="PR", regime=1, letters="", **settings):
        start = (letters + draw_code())[:8] + "0001"
        self.tax_id = start + cnpj.calc_check_digits(start)
        _, city_code, city, _ = CAPITALS[state]
        place = {"state": state, "city_code": city_code, "city": city}
        self.issuer = replace(
            SHOP, tax_id=self.tax_id, tax_regime=regime, technical_contact=CONTACT, **place, **settings
        )
        identity = CertificateAuthority(simulator.root_path.parent).identity(
            self.tax_id, "TESTE", key=private_key()
        )
        self.signer = Signer(identity.key, [identity.certificate])
        self.connection = Connection(self.signer, Trust(False, (str(simulator.root_path),)), 20)
        self.target = Target(False, simulator.tls_url)

    def sefaz(self, model, authorizer=None):
        return Sefaz(
            self.connection, self.target, authorizer or home_authorizer(self.issuer.state, model), model
        )

    def issue(self, draft, number=1, route=None, authorizer=None):
        note = draft.seal(self.signer, 1, number, route or Route())
        answer = self.sefaz(int(note.key[20:22]), authorizer).authorize(note.xml)
        assert (answer.code, answer.digest) == ("100", note.digest), answer.message
        return note, answer

    def focus(self, kind=Kind.NFE, **fields):
        place = {"state": self.issuer.state, "regime": self.issuer.tax_regime}
        return read_note(focus_note(self.tax_id, kind=kind, **place, **fields), kind, self.issuer)

    def send_event(self, key, event_type, authorizer=None, **detail):
        event = events.seal_event(
            self.signer,
            self.issuer,
            key=key,
            event_type=event_type,
            sequence=1,
            detail=detail,
            at=datetime.now(UTC),
        )
        answer = self.sefaz(int(key[20:22]), authorizer).send_event(event.xml)
        assert answer.code == "135", answer.message
        return events.read_event(events.event_with_receipt(event.xml, answer.receipt))


@pytest.mark.parametrize("kind", [Kind.NFE, Kind.NFCE])
@pytest.mark.parametrize(("state", "regime", "letters"), [("SP", 1, ""), ("PR", 3, ""), ("AM", 3, "AB")])
def test_the_shared_bodies_are_authorized_in_both_dialects(running_simulator, kind, state, regime, letters):
    company = Company(running_simulator, state, regime, letters)
    note, answer = company.issue(company.focus(kind, items=5))
    assert nfe.summarize(nfe.with_protocol(note.xml, answer.receipt)).total == 105
    body = acbr_note(company.tax_id, 2, kind=kind, state=state, regime=regime, items=5)
    company.issue(note_reader.read_note(body, kind, company.issuer), 2)


@pytest.mark.parametrize(("name", "kind"), [("nfe-remessa-strings", Kind.NFE), ("nfce-card-sale", Kind.NFCE)])
def test_the_vendors_samples_are_authorized_with_only_issuer_and_date_changed(running_simulator, name, kind):
    company = Company(running_simulator)
    body = json.loads(reference_file(f"focus/examples/{name}.json").read_bytes(), parse_float=Decimal)
    now = datetime.now(UTC).isoformat()
    body |= {"cnpj_emitente": company.tax_id} | {field: now for field in body if field.startswith("data_")}
    company.issue(read_note(body, kind, company.issuer))


def test_computed_taxes_and_totals_are_accepted(running_simulator):
    company = Company(running_simulator, regime=3)
    relieved = {"icms_situacao_tributaria": 40, "icms_valor_desonerado": 2, "icms_motivo_desoneracao": 9}
    items = [
        SUBSTITUTED,
        SERVICE,
        focus_item(icms_deducao_desoneracao=1, **relieved),
        focus_item(regime=3, icms_situacao_tributaria=51, icms_percentual_diferimento="33.33"),
        focus_item(regime=3, quantidade_comercial="0.35", valor_unitario_comercial="15.90"),
    ]
    numbered = [item | {"numero_item": position} for position, item in enumerate(items, 1)]
    company.issue(company.focus(items=numbered, formas_pagamento=None))


def test_computed_ibs_and_cbs_are_accepted(running_simulator):
    company = Company(running_simulator, regime=3)
    reduced = REFORM | {"numero_item": 2, "ibs_cbs_situacao_tributaria": 200}
    reduced |= {f"{tax}_percentual_reducao_aliquota": 60 for tax in ("ibs_uf", "ibs_mun", "cbs")}
    reduced["ibs_cbs_classificacao_tributaria"] = "200034"
    company.issue(company.focus(items=[REFORM, reduced]))


def test_a_note_is_corrected_and_cancelled(running_simulator):
    seller, buyer = Company(running_simulator, letters="AB"), Company(running_simulator)
    note, answer = seller.issue(seller.focus(cpf_destinatario=None, cnpj_destinatario=buyer.tax_id))
    seller.send_event(note.key, events.CORRECTION, xCorrecao="Correção do endereço de entrega")
    cancellation = seller.send_event(note.key, events.CANCELLATION, nProt=answer.protocol, xJust=REASON)
    assert cancellation["retEvento"]["infEvento"]["chNFe"] == note.key


@pytest.mark.parametrize("settings", [{}, {"qr_version": 2, "csc_id": "1", "csc": "SEGREDO"}])
def test_an_offline_sale_replaces_the_one_sent_online(running_simulator, settings):
    company = Company(running_simulator, "SP", **settings)
    first, answer = company.issue(company.focus(Kind.NFCE, cpf_destinatario="11144477735"))
    second, _ = company.issue(nfe.reopen(first.xml, first.source, company.issuer), 2, contingency(9))
    company.send_event(
        first.key, events.SUBSTITUTION, nProt=answer.protocol, xJust=REASON, chNFeRef=second.key
    )


def test_a_range_is_voided(running_simulator):
    company = Company(running_simulator, letters="AB")
    request = {"year": datetime.now(UTC).year, "series": 1, "first": 3, "last": 4, "justification": REASON}
    voiding = events.seal_voiding(company.signer, company.issuer, kind=Kind.NFE, **request)
    assert company.sefaz(55).void(voiding.xml).code == "102"
