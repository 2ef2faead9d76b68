"""The DANFSe, by brazilfiscalreport, which knows only layout A."""

from typing import Any

from brazilfiscalreport.danfse import Danfse, DanfseConfig
from lxml import etree

from issuance.layouts.parsing import to_bytes
from issuance.layouts.printing import source
from issuance.layouts.printing.options import Options
from issuance.layouts.printing.source import Element, find

_NAMES_IN_LAYOUT_A = {"vCalcAjusteBCISSQN": "vCalcDR", "vCalcAjusteBCIBSCBS": "vCalcReeRepRes"}
_MOVED_OUT_OF_IBSCBS = ("{*}finNFSe", "{*}indDest", "{*}dest")


class _Danfse(Danfse):
    def _parse_xml(self) -> dict[str, Any]:
        data = super()._parse_xml()
        # A Simples company states one rate for all its taxes, which the library leaves out.
        if rate := self.root.findtext(".//{*}pTotTribSN"):
            label = "Totais Aproximados dos Tributos cfe. Lei nº 12.741/2012"
            data["complementary_info"]["approx_taxes"] = f"{label}: Simples Nacional: {self._pct(rate)}"
        return data


def _as_layout_a(invoice: Element) -> None:
    namespace = etree.QName(invoice).namespace
    for name, older in _NAMES_IN_LAYOUT_A.items():
        if (amount := find(invoice, name)) is not None:
            amount.tag = f"{{{namespace}}}{older}"
    dps = find(invoice, "infDPS")
    if dps is not None and (moved := list(dps.iterchildren(*_MOVED_OUT_OF_IBSCBS))):
        group = find(dps, "IBSCBS")
        (etree.SubElement(dps, f"{{{namespace}}}IBSCBS") if group is None else group).extend(moved)


def pdf(xml: bytes, options: Options) -> bytes:
    root = source.read(xml)
    _as_layout_a(source.require(root, "infNFSe"))
    for postal_code in root.iter("{*}CEP"):
        if not (postal_code.text or "").strip("0"):  # the tag is mandatory, so zeros stand for unknown
            postal_code.text = ""
    config = DanfseConfig(
        # A substitution also cancels, and is the more telling mark.
        watermark_cancelled=options.cancelled and not options.substituted,
        watermark_replaced=options.substituted,
    )
    return bytes(_Danfse(to_bytes(root), config).output())
