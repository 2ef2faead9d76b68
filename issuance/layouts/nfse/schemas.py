"""The official 1.01 schemas, brought up to the alphanumeric CNPJ."""

from pathlib import Path
from typing import Any

from issuance.layouts.drafts import Issuer
from issuance.layouts.xsd import Node, Schema

VERSION = "1.01"
APPLICATION = "Carimbo"  # verAplic

_KEY = "[0-9]{9}[0-9A-Z]{14}[0-9]{27}"
_TAXPAYER = "(1[0-9]{14}|2[0-9A-Z]{14})"
_PATCHES = {
    "[0-9]{14}": "[0-9A-Z]{12}[0-9]{2}",
    "[0-9]{44}": "[0-9]{6}[0-9A-Z]{12}[0-9]{26}",
    "[0-9]{50}": _KEY,
    "NFS[0-9]{50}": "NFS" + _KEY,
    "DPS[0-9]{42}": "DPS[0-9]{7}" + _TAXPAYER + "[0-9]{20}",
    "PRE[0-9]{56}": "PRE[0-9]{8}" + _TAXPAYER + "[0-9]{33}",
    # Faults of the official bundles: letters three places early in the key, and anchors that XSD lacks.
    "[0-9]{6}([0-9A-Z]{14})[0-9]{30}": _KEY,
    r"^0{0,4}\d{1,5}$": "[0-9]{1,5}",
}
_FOLDER = "nfse/schemas/v1_0"


class _Shipped(Schema):
    """Not replaced by the operator's files."""

    def _compile(self, schema_dir: Path | None) -> Any:
        return super()._compile(None)


_SHIPPED_DPS = _Shipped(f"{_FOLDER}/DPS_v1.01.xsd", _PATCHES)
_DPS = Schema(f"{_FOLDER}/DPS_v1.01.xsd", _PATCHES)
INVOICE = _Shipped(f"{_FOLDER}/NFSe_v1.01.xsd", _PATCHES)
EVENT_REQUEST = Schema(f"{_FOLDER}/pedRegEvento_v1.01.xsd", _PATCHES)


def layout_b() -> Schema | None:
    """The operator's bundle, if it is of layout B. Both layouts use the same file names and version."""
    return _DPS if "finNFSe" in _DPS.node("DPS", "infDPS").children else None


def layout_a() -> Schema:
    return _SHIPPED_DPS if layout_b() else _DPS


def declaration() -> Node:
    """infDPS in layout A, the form that every tree here has."""
    return layout_a().node("DPS", "infDPS")


def environment(issuer: Issuer) -> str:
    """tpAmb."""
    return "1" if issuer.production else "2"
