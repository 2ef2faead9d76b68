"""Rules on a note's identity, dates and parties. Only those that every state applies."""

import base64
import hashlib
import time

from ..identifiers import KeyParts, is_cnpj, is_cpf
from ..states import CODES
from .desk import CLOCK_TOLERANCE
from .invoice import Invoice, reject_if

DAY = 24 * 3600
TEST_RECIPIENT = "NF-E EMITIDA EM AMBIENTE DE HOMOLOGACAO - SEM VALOR FISCAL"
DEMAND_TECHNICAL_CONTACT = {"AM", "MS", "PE", "PR", "SC", "TO"}
OFFLINE = "9"


def check_identity(note: Invoice) -> None:
    series, number, random = int(note["ide/serie"]), int(note["ide/nNF"]), note["ide/cNF"]
    month = f"{note.issued_at:%y%m}"
    parts = KeyParts(
        note["ide/cUF"], month, note.issuer, note.model, series, number, note["ide/tpEmis"], random
    )
    expected = parts.key
    reject_if(note.key != expected[:43] + note["ide/cDV"], 502)
    reject_if(note.key != expected, 253)
    reject_if(CODES[note.state] != parts.state, 226)
    reject_if(int(random) == number or len(set(random)) == 1 or random in "01234567890123456", 897)
    reject_if(not (series <= 889 or 920 <= series <= 969), 244)
    if "emit/CNPJ" in note:
        reject_if(not is_cnpj(note.issuer), 207)
        reject_if(series > 889, 503)
    else:
        reject_if(not is_cpf(note.issuer), 401)
        reject_if(series < 920, 495)
    reject_if(set(note["emit/IE"]) == {"0"}, 209)


def check_emission(note: Invoice) -> None:
    emission = note["ide/tpEmis"]
    justified = "ide/dhCont" in note
    reject_if(emission == "1" and justified, 556)
    reject_if(emission != "1" and not justified, 557)
    reject_if(emission == "4", 468)
    if note.model == "55":
        reject_if(emission == OFFLINE and note["ide/tpImp"] != "6", 711)
    else:
        reject_if(emission not in ("1", OFFLINE), 714)


def check_date(note: Invoice) -> int:
    """The status that the note earns if nothing else is wrong: 100, or 150 when it is late."""
    age = time.time() - note.issued_at.timestamp()
    reject_if(age < -CLOCK_TOLERANCE, 703)
    if note["ide/tpEmis"] == OFFLINE:
        return 150 if age > DAY else 100
    reject_if(note.model == "65" and age > CLOCK_TOLERANCE, 704)
    reject_if(age > 30 * DAY, 228)
    return 150 if age > 7 * DAY else 100


def check_recipient(note: Invoice) -> None:
    reject_if("dest/CNPJ" in note and not is_cnpj(note["dest/CNPJ"]), 208)
    reject_if("dest/CPF" in note and not is_cpf(note["dest/CPF"]), 237)
    if note.model == "65":
        reject_if(note.get("dest/xNome", TEST_RECIPIENT) != TEST_RECIPIENT, 598)
        return
    reject_if("dest" not in note, 719)
    reject_if(note["dest/xNome"] != TEST_RECIPIENT, 598)
    reject_if("dest/enderDest" not in note, 726)
    reject_if(note["dest/indIEDest"] == "1" and not note["dest/IE"], 728)
    scope, final = note["ide/idDest"], note["ide/indFinal"] == "1"
    reject_if(note["dest/indIEDest"] == "9" and not final and note["ide/tpNF"] == "1" and scope != "3", 696)
    # Another place of delivery or collection, or of a fuel's consumption, decides instead of the address.
    if "entrega" in note or "retirada" in note or any("prod/comb" in item for item in note.lines):
        return
    destination = note["dest/enderDest/UF"]
    reject_if(scope == "2" and destination == note.state and note["dest/CNPJ"] != note.issuer, 772)
    reject_if(scope == "1" and destination not in (note.state, "EX") and not final, 773)


def check_intermediary(note: Invoice) -> None:
    presence, stated = note["ide/indPres"], "ide/indIntermed" in note
    reject_if(stated and presence not in ("1", "2", "3", "4", "9"), 435)
    # Some CFOPs are exempt; sales (x1xx and x4xx) certainly are not.
    sale = note["ide/tpNF"] == note["ide/finNFe"] == "1" and any(
        i["prod/CFOP"][1] in "14" for i in note.lines
    )
    reject_if(sale and not stated and presence in ("2", "3", "4", "9"), 434)


def check_technical_contact(note: Invoice, known_csrts: dict[str, dict[str, str]]) -> None:
    """The hash is checked only for software houses whose CSRTs the simulator was told."""
    reject_if(note.state in DEMAND_TECHNICAL_CONTACT and "infRespTec" not in note, 972)
    number = note["infRespTec/idCSRT"]
    reject_if((note.state, note.model) == ("PR", "55") and not number, 975)
    if number and (known := known_csrts.get(note["infRespTec/CNPJ"])):
        reject_if(number.lstrip("0") not in known, 976)
        expected = hashlib.sha1((known[number.lstrip("0")] + note.key).encode()).digest()
        reject_if(note["infRespTec/hashCSRT"] != base64.b64encode(expected).decode(), 978)
