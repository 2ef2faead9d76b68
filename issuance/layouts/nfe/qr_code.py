"""infNFeSupl: the QR code of an NFC-e, versions 2 and 3."""

import csv
import hashlib
from functools import cache
from pathlib import Path

from issuance.authority.signing import Signer
from issuance.layouts.drafts import Issuer, Tree
from issuance.layouts.nfe.schemas import environment_code

_RECIPIENT_TYPES = {"CNPJ": "1", "CPF": "2", "idEstrangeiro": "3"}


@cache
def _state_urls() -> dict[tuple[str, str], dict[str, str]]:
    rows = Path(__file__).with_name("nfce_urls.tsv").read_text(encoding="utf-8").splitlines()
    return {(row["state"], row["tpAmb"]): row for row in csv.DictReader(rows, delimiter="\t")}


def supplement(issuer: Issuer, parameters: str) -> Tree:
    urls = _state_urls()[issuer.state, environment_code(issuer)]
    base = (issuer.qr_url or urls["qrCode"]).removesuffix("?p=").removesuffix("?")
    return {"qrCode": f"{base}?p={parameters}", "urlChave": issuer.key_url or urls["urlChave"]}


def version_for(issuer: Issuer, model: str) -> int:
    """Version 2 exists only for the NFC-e, and only Paraná lets a person use it (444)."""
    is_person = len(issuer.tax_id) == 11
    return 3 if model != "65" or (is_person and issuer.state != "PR") else issuer.qr_version


def online_parameters(key: str, issuer: Issuer) -> str:
    if version_for(issuer, key[20:22]) == 2:
        return _with_csc(f"{key}|2|{environment_code(issuer)}", issuer)
    return f"{key}|3|{environment_code(issuer)}"


def offline_parameters(key: str, issuer: Issuer, content: Tree, digest: str, signer: Signer) -> str:
    sale = f"{environment_code(issuer)}|{content['ide']['dhEmi'][8:10]}|{content['total']['ICMSTot']['vNF']}"
    if version_for(issuer, key[20:22]) == 2:
        return _with_csc(f"{key}|2|{sale}|{digest.encode().hex()}", issuer)
    recipient = content.get("dest", {})
    recipient_type = next((code for tag, code in _RECIPIENT_TYPES.items() if tag in recipient), "")
    parameters = f"{key}|3|{sale}|{recipient_type}|{recipient.get('CNPJ') or recipient.get('CPF') or ''}"
    return f"{parameters}|{signer.sign_text(parameters)}"


def _with_csc(parameters: str, issuer: Issuer) -> str:
    parameters = f"{parameters}|{issuer.csc_id.lstrip('0') or '0'}"
    return f"{parameters}|{hashlib.sha1((parameters + issuer.csc).encode()).hexdigest().upper()}"
