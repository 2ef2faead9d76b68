"""Rules that are particular to the NFC-e, and its QR code."""

import hashlib
import re
from decimal import Decimal
from functools import cache
from importlib.resources import files

from lxml import etree

from ..identifiers import same_owner
from ..markup import text
from ..pki import Holder
from ..signature import signed_by
from .invoice import Invoice, reject_if
from .rules import OFFLINE

TEST_PRODUCT = "NOTA FISCAL EMITIDA EM AMBIENTE DE HOMOLOGACAO - SEM VALOR FISCAL"
CFOPS = {"5101", "5102", "5103", "5104", "5115", "5405", "5656", "5667", "5910", "5933", "5949"}
ANONYMOUS_LIMIT = 10_000
LIMIT = 200_000
RECIPIENT_TYPES = {"dest/CNPJ": "1", "dest/CPF": "2", "dest/idEstrangeiro": "3"}


def check_sale(note: Invoice) -> None:
    reject_if("ide/dhSaiEnt" in note, 705)
    reject_if(note["ide/tpNF"] != "1", 706)
    reject_if(note["ide/idDest"] != "1", 707)
    reject_if(note["ide/tpImp"] not in ("4", "5"), 709)
    reject_if(note["ide/finNFe"] != "1", 715)
    reject_if(note["ide/indFinal"] != "1", 716)
    reject_if(note["ide/indPres"] not in ("1", "4", "5"), 717)
    reject_if(note.lines[0]["prod/xProd"] != TEST_PRODUCT, 373)
    for position, item in enumerate(note.lines, 1):
        reject_if(item["prod/CFOP"] not in CFOPS, 725, f"nItem:{position}")
    total = note.amount("total/ICMSTot/vNF")
    reject_if(total > LIMIT, 780)
    reject_if(total > ANONYMOUS_LIMIT and "dest" not in note, 750)


def check_qr_code(
    note: Invoice, nfe: etree._Element, signer: Holder, cscs: dict[str, dict[str, str]]
) -> None:
    """The schema has already fixed how many parameters each version has, online and offline."""
    qr_code = text(nfe, "infNFeSupl/qrCode")
    reject_if(not qr_code, 394)
    reject_if("?p=" not in qr_code, 398)
    address, _, query = qr_code.rpartition("?p=")
    reject_if((note.state, "qrCode", _bare(address)) not in _addresses(), 395)
    reject_if((note.state, "urlChave", _bare(text(nfe, "infNFeSupl/urlChave"))) not in _addresses(), 878)
    parameters = query.split("|")
    reject_if(parameters[0] != note.key, 397, "chNFe")
    reject_if(parameters[2] != note["ide/tpAmb"], 397, "tpAmb")
    offline = note["ide/tpEmis"] == OFFLINE
    if offline:
        reject_if(parameters[3] != f"{note.issued_at:%d}", 397, "dia da emissão")
        reject_if(Decimal(parameters[4]) != note.amount("total/ICMSTot/vNF"), 397, "vNF")
    if parameters[1] == "2":
        reject_if("emit/CPF" in note and note.state != "PR", 444)
        digest = text(nfe, "Signature/SignedInfo/Reference/DigestValue")
        reject_if(offline and parameters[5].lower() != digest.encode().hex(), 397, "digVal")
        check_hash(note, parameters, cscs)
    elif offline:
        tag = next((tag for tag in RECIPIENT_TYPES if tag in note), "")
        recipient = [RECIPIENT_TYPES.get(tag, ""), "" if tag == "dest/idEstrangeiro" else note[tag]]
        reject_if(parameters[5:7] != recipient, 397, "destinatário")
        reject_if(not signed_by(signer, "|".join(parameters[:7]).encode(), parameters[7]), 583)


def check_hash(note: Invoice, parameters: list[str], cscs: dict[str, dict[str, str]]) -> None:
    """Checked only for companies whose CSCs the simulator was told. A CSC serves the whole CNPJ root."""
    *hashed, stated = parameters
    known = cscs.get(note.issuer) or next(
        (v for cnpj, v in cscs.items() if same_owner(cnpj, note.issuer)), None
    )
    if known:
        csc = known.get(hashed[-1].lstrip("0"))
        reject_if(csc is None, 462)
        reject_if(
            stated.upper() != hashlib.sha1(f"{'|'.join(hashed)}{csc}".encode()).hexdigest().upper(), 464
        )


def _bare(address: str) -> str:
    return re.sub(r"^https?://", "", address.lower()).rstrip("/")


@cache
def _addresses() -> set[tuple[str, str, str]]:
    """Each state's homologation addresses. Where published lists disagree, every form is there."""
    lines = files(__package__).joinpath("nfce_addresses.tsv").read_text(encoding="utf-8").splitlines()
    return {(state, tag, _bare(address)) for state, tag, address in (line.split("\t") for line in lines)}
