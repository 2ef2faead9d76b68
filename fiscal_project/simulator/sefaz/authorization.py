"""NFeAutorizacao4: one note, answered at once."""

import time

from lxml import etree

from .. import signature
from ..codes import Rejection
from ..host import Answer
from ..identifiers import KeyParts
from ..markup import find, serialize, tags, text
from ..pki import Holder
from ..records import NFE, Note
from ..schemas import Schema
from ..states import SVC_EMISSION, timestamp
from . import amounts, nfce, reform, rules
from .desk import Desk, check_environment, single_number
from .invoice import Invoice, reject_if


class Authorization(Desk):
    name = "authorization"
    service = "NFeAutorizacao4"
    method = "nfeAutorizacaoLote"
    root = "enviNFe"
    schema = Schema("nfe/schemas/v4_0/enviNFe_v4.00.xsd")
    schema_rejection = 225
    default_rejection = 778
    repeats_allowed = 30

    def identify(self) -> str:
        if (info := find(self.payload, "NFe/infNFe")) is not None:
            self.name_key(info.get("Id", "")[3:])
        self.digest = text(self.payload, "NFe/Signature/SignedInfo/Reference/DigestValue")
        return self.call.key[:2]

    def act(self) -> Answer:
        reject_if(self.is_svc and self.svc_status() == 114, 114)
        nfe, *others = self.payload.findall(f"{{{NFE}}}NFe")
        synchronous = text(self.payload, "indSinc") == "1"
        reject_if(others and self.model == "65", 126)
        reject_if(others, 764 if synchronous else 129)
        reject_if(not synchronous, 452)
        note = Invoice(nfe)
        self.check_model(note.model)
        # An issuer with no state registration is authorized at the SVRS, whatever its state.
        unregistered = "emit/IE" not in note
        reject_if(not self.serves(note["ide/cUF"]) and not (unregistered and self.authorizer == "SVRS"), 410)
        try:
            signer = signature.verify(note.info)
            signature.check_signer(self.host.ca, signer, note.issuer)
            reject_if(unregistered and self.authorizer != "SVRS", 166)
            status = self.judge(note, nfe, signer)
            return self.processed(self.store(note, nfe, status), status)
        except Rejection as rejection:
            rejection = self.repeated(rejection)
            return self.refuse(rejection) if rejection.code == 656 else self.reject(rejection)

    def judge(self, note: Invoice, nfe: etree._Element, signer: Holder) -> int:
        """Every rule but the duplicates, which come last: a resend can fail where the first send passed."""
        settings = self.host.settings
        check_environment(note.info, "ide/tpAmb")
        rules.check_identity(note)
        if self.is_svc:
            reject_if(note["ide/tpEmis"] != SVC_EMISSION[self.authorizer], 713)
        else:
            reject_if(note["ide/tpEmis"] in ("3", *SVC_EMISSION.values()), 570)
        rules.check_emission(note)
        status = rules.check_date(note)
        if note.model == "65":
            nfce.check_sale(note)
        rules.check_intermediary(note)
        rules.check_recipient(note)
        amounts.check_items(note)
        amounts.check_totals(note)
        reform.check_ibs_cbs(note, settings["require_ibscbs"])
        amounts.check_payments(note)
        rules.check_technical_contact(note, settings["csrt"])
        if note.model == "65" or note["ide/tpEmis"] == rules.OFFLINE:
            nfce.check_qr_code(note, nfe, signer, settings["csc"])
        else:
            reject_if(find(nfe, "infNFeSupl") is not None and note["ide/tpImp"] != "6", 393)
        return status

    def store(self, note: Invoice, nfe: etree._Element, status: int) -> str:
        parts = KeyParts.of(note.key)
        xml = serialize(nfe)
        with self.host.ledger.transaction():
            if holder := self.holder_of_number(parts):
                receipt_number = f"nRec:{holder.protocol[-15:]}"
                reject_if(holder.key != note.key, 539, f"chNFe:{holder.key}][{receipt_number}")
                raise Rejection(218 if holder.cancelled else 204, receipt_number)
            if not self.is_svc and parts.emission != rules.OFFLINE:
                reject_if(self.host.records.voided_within(single_number(parts)), 206)
            protocol = self.new_protocol()
            receipt = self.receipt(status, protocol=protocol)
            total = f"{note.amount('total/ICMSTot/vNF'):.2f}"
            stored = Note(note.key, self.authorizer, total, protocol, time.time(), receipt.encode(), xml)
            self.host.records.add_note(stored)
            for listener in self.host.on_note:
                listener(stored)
        return receipt

    def receipt(self, code: int, reason: str = "", protocol: str = "") -> str:
        status = self.status_fields(code, reason)
        content = tags(
            tpAmb=status.pop("tpAmb"),
            verAplic=status.pop("verAplic"),
            chNFe=self.call.key,
            dhRecbto=timestamp(self.authorizer),
            nProt=protocol,
            digVal=self.digest,
            **status,
        )
        identifier = f' Id="ID{protocol}"' if protocol and self.authorizer in ("MG", "PR", "SVRS") else ""
        return f'<protNFe versao="4.00"><infProt{identifier}>{content}</infProt></protNFe>'

    def batch(self, code: int, reason: str = "") -> str:
        return tags(
            **self.status_fields(code, reason), cUF=self.state_code, dhRecbto=timestamp(self.authorizer)
        )

    def processed(self, receipt: str, code: int) -> Answer:
        return self.answer("retEnviNFe", self.batch(104) + receipt, code)

    def reject(self, rejection: Rejection) -> Answer:
        return self.processed(
            self.receipt(rejection.code, rejection.wording(self.authorizer)), rejection.code
        )

    def refuse(self, rejection: Rejection) -> Answer:
        return self.answer(
            "retEnviNFe", self.batch(rejection.code, rejection.wording(self.authorizer)), rejection.code
        )
