"""Reading the XML that another system left: notes with their protocols, and their events."""

import re
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from cryptography import x509

from accounts.models import Profile
from issuance.authority import reading
from issuance.authority.answers import RegisteredEvent, Verdict
from issuance.authority.codes import verdict_of
from issuance.authority.reading import Element, find, text
from issuance.authority.sefaz import registered_event
from issuance.engine.refusals import Refusal
from issuance.engine.signatures import signed_by, signing_certificate
from issuance.layouts import keys, nfe
from issuance.layouts.drafts import Kind, Summary
from issuance.layouts.nfe.schemas import NAMESPACE
from issuance.layouts.parsing import MalformedXml, local_name, to_bytes
from issuance.models.events import CANCELLATIONS, CORRECTION_LETTER

UNREADABLE = "O XML não pode ser interpretado, verifique seu conteúdo e tente novamente"
KINDS = {"55": Kind.NFE, "65": Kind.NFCE}


class NotImportable(Refusal):
    pass


class OtherIssuer(NotImportable):
    def __init__(self) -> None:
        super().__init__("CNPJ do emitente não autorizado.")


@dataclass(frozen=True)
class OldNote:
    kind: Kind
    key: str
    query_key: str
    series: int
    number: int
    summary: Summary
    signed_xml: bytes
    digest: str
    receipt: bytes
    code: str
    message: str
    protocol: str
    received_at: datetime | None
    emission_type: int = 1
    denied: bool = False


@dataclass(frozen=True)
class OldEvent:
    key: str
    event: RegisteredEvent


def read_file(xml: bytes, profile: Profile) -> OldNote | OldEvent:
    """Checks the issuer, the environment and the signature. Raises NotImportable."""
    root = reading.parse(xml)
    if root is None:
        raise NotImportable(UNREADABLE)
    match local_name(root):
        case "nfeProc":
            return _note(root, profile)
        case "procEventoNFe":
            return _event(root, profile)
        case "NFSe":
            return _service_invoice(root, profile)
        case "NFe":
            raise NotImportable("O XML não traz o protocolo de autorização. Envie o nfeProc.")
    raise NotImportable("O XML não é uma nota autorizada (nfeProc ou NFSe) nem um evento (procEventoNFe).")


def _note(root: Element, profile: Profile) -> OldNote:
    note, receipt = find(root, "NFe"), find(root, "protNFe")
    content, protocol = find(note, "infNFe"), find(receipt, "infProt")
    key = "" if content is None else content.get("Id", "").removeprefix("NFe")
    if note is None or not keys.is_valid(key) or key[20:22] not in KINDS:
        raise NotImportable(UNREADABLE)
    fields = keys.parse(key)
    _check_origin(profile, find(content, "emit"), text(content, "ide", "tpAmb"))
    if key[6:20] != profile.company.tax_id.zfill(14):
        raise NotImportable("A chave é de uma nota avulsa, numerada pela SEFAZ, e não pelo emitente.")
    signed_xml = _signed_by_company(note, "infNFe", profile)
    verdict = verdict_of(text(protocol, "cStat"), has_protocol=True)
    if receipt is None or not text(protocol, "nProt") or verdict not in (Verdict.AUTHORIZED, Verdict.DENIED):
        raise NotImportable(f"O protocolo não é de autorização nem de denegação: {text(protocol, 'cStat')}.")
    if text(protocol, "chNFe") != key or text(protocol, "digVal") not in (reading.digest(note), ""):
        raise NotImportable("O protocolo de autorização é de outra nota, ou de outra versão desta.")
    try:
        summary = nfe.summarize(signed_xml)
    except MalformedXml as error:
        raise NotImportable(str(error)) from None
    return OldNote(
        kind=KINDS[fields.model],
        key=key,
        query_key=key,
        series=fields.series,
        number=fields.number,
        summary=summary,
        signed_xml=signed_xml,
        digest=reading.digest(note),
        receipt=reading.detached(receipt, NAMESPACE),
        code=text(protocol, "cStat"),
        message=text(protocol, "xMotivo"),
        protocol=text(protocol, "nProt"),
        received_at=reading.moment(text(protocol, "dhRecbto")),
        emission_type=fields.emission_type,
        denied=verdict == Verdict.DENIED,
    )


def _event(root: Element, profile: Profile) -> OldEvent:
    request, event = find(root, "evento"), registered_event(root)
    details = find(request, "infEvento")
    if request is None or event.type not in (*CANCELLATIONS, CORRECTION_LETTER) or event.sequence > 99:
        raise NotImportable("Dos eventos, só o cancelamento e a carta de correção são importados.")
    _check_origin(profile, details, text(details, "tpAmb"))
    _signed_by_company(request, "infEvento", profile)
    key = text(details, "chNFe")
    if verdict_of(event.code) != Verdict.REGISTERED or text(root, "retEvento", "infEvento", "chNFe") != key:
        raise NotImportable("O XML não mostra que a SEFAZ registrou este evento.")
    return OldEvent(key, event)


def _service_invoice(root: Element, profile: Profile) -> OldNote:
    """The national system signs the whole invoice; a DPS typed at its site has no signature of its own."""
    invoice = find(root, "infNFSe")
    signed = find(invoice, "DPS")
    declaration = find(signed, "infDPS")
    series, number = reading.number(text(declaration, "serie")), reading.number(text(declaration, "nDPS"))
    issued_at = reading.moment(text(declaration, "dhEmi"))
    key = "" if invoice is None else invoice.get("Id", "").removeprefix("NFS")
    total = text(declaration, "valores", "vServPrest", "vServ")
    if signed is None or declaration is None or series is None or not (number and issued_at):
        raise NotImportable(UNREADABLE)
    if not (re.fullmatch(r"[0-9A-Z]{50}", key) and re.fullmatch(r"[0-9]{1,15}(\.[0-9]{1,2})?", total)):
        raise NotImportable(UNREADABLE)
    _check_origin(profile, find(invoice, "emit"), text(declaration, "tpAmb"))
    _signer(to_bytes(root), "infNFSe")
    taker = find(declaration, "toma")
    return OldNote(
        kind=Kind.NFSE,
        key=key,
        query_key=declaration.get("Id", ""),
        series=series,
        number=number,
        summary=Summary(
            issued_at=issued_at,
            total=Decimal(total),
            recipient_tax_id=text(taker, "CNPJ") or text(taker, "CPF"),
            recipient_name=text(taker, "xNome"),
            recipient_emails=tuple(filter(None, [text(taker, "email")])),
            competence=text(declaration, "dCompet"),
            replaces_key=text(declaration, "subst", "chSubstda"),
        ),
        signed_xml=to_bytes(signed),
        digest=reading.digest(signed),
        receipt=b'<?xml version="1.0" encoding="UTF-8"?>' + to_bytes(root),
        code=text(invoice, "cStat"),
        message="",
        protocol=text(invoice, "nNFSe"),
        received_at=reading.moment(text(invoice, "dhProc")),
    )


def _check_origin(profile: Profile, issuer: Element | None, environment: str) -> None:
    if (text(issuer, "CNPJ") or text(issuer, "CPF")) != profile.company.tax_id:
        raise OtherIssuer
    if environment != ("1" if profile.production else "2"):
        theirs, ours = ("homologação", "produção") if profile.production else ("produção", "homologação")
        raise NotImportable(f"O documento é do ambiente de {theirs}, e o token é de {ours}.")


def _signed_by_company(signed: Element, tag: str, profile: Profile) -> bytes:
    """The element as it was signed, before an envelope lent it namespaces."""
    xml = reading.detached(signed, NAMESPACE)
    if not signed_by(_signer(xml, tag), profile.company.tax_id):
        raise NotImportable("O documento foi assinado com o certificado de outro CNPJ ou CPF.")
    return xml


def _signer(xml: bytes, tag: str) -> x509.Certificate:
    certificate = signing_certificate(xml, tag)
    if certificate is None:
        raise NotImportable("A assinatura digital falta ou não confere: o XML foi alterado ou reformatado.")
    return certificate
