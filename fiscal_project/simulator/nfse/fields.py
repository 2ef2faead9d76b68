"""An XML group as a flat table of paths, which is how the rules read it."""

from decimal import Decimal

from lxml import etree

from ..markup import local_name

NFSE_NS = "http://www.sped.fazenda.gov.br/nfse"


class Fields(dict[str, str]):
    """`{"prest": "", "prest/CNPJ": "112..."}`. An absent path reads as empty; `in` tells presence."""

    def __init__(self, element: etree._Element) -> None:
        super().__init__()
        self.element = element
        self._add_children(element, "")

    def _add_children(self, parent: etree._Element, prefix: str) -> None:
        for child in parent.iterchildren("*"):
            path = prefix + local_name(child)
            self[path] = "" if len(child) else child.text or ""
            self._add_children(child, path + "/")

    def __missing__(self, path: str) -> str:
        return ""

    def amount(self, path: str) -> Decimal:
        return Decimal(self[path] or 0)

    def tax_id(self, party: str) -> str:
        return self[f"{party}/CNPJ"] or self[f"{party}/CPF"]

    def each(self, path: str) -> list[Fields]:
        """The occurrences of a repeating group."""
        return [Fields(found) for found in self.element.iterfind(path, {None: NFSE_NS})]
