"""A note as the rules read it: texts by path, such as `ide/nNF` or an item's `imposto/ICMS/vBC`."""

from datetime import datetime
from decimal import Decimal

from lxml import etree

from ..codes import Rejection
from ..records import NFE

ZERO = Decimal(0)
NAME_START = len(NFE) + 2
# These hold one of many variants (ICMS00, PISAliq...), whose name stays out of the path.
TAXES_WITH_VARIANTS = {"imposto/ICMS/", "imposto/PIS/", "imposto/COFINS/", "imposto/IPI/"}


class Fields(dict[str, str]):
    """An absent tag reads as empty. A group is present as a key, holding its variant's name if it has one."""

    def __init__(self, element: etree._Element) -> None:
        self._read(element, "")

    def __missing__(self, path: str) -> str:
        return ""

    def amount(self, path: str) -> Decimal:
        return Decimal(text) if (text := self.get(path)) else ZERO

    def _read(self, element: etree._Element, prefix: str) -> None:
        for child in element.iterchildren("*"):
            name = str(child.tag)[NAME_START:]
            if not len(child):
                self[f"{prefix}{name}"] = child.text or ""
            elif prefix in TAXES_WITH_VARIANTS:
                self[prefix[:-1]] = name
                self._read(child, prefix)
            elif name != "det":
                self[f"{prefix}{name}"] = ""
                self._read(child, f"{prefix}{name}/")


class Invoice(Fields):
    def __init__(self, nfe: etree._Element) -> None:
        self.info = next(nfe.iterchildren(f"{{{NFE}}}infNFe"))
        super().__init__(self.info)
        self.lines = [Fields(item) for item in self.info.iterchildren(f"{{{NFE}}}det")]
        self.key = self.info.get("Id", "")[3:]
        self.model = self["ide/mod"]
        self.issuer = self["emit/CNPJ"] or self["emit/CPF"]
        self.state = self["emit/enderEmit/UF"]
        self.issued_at = moment(self["ide/dhEmi"])

    def groups(self, parent: str, name: str) -> list[Fields]:
        return [Fields(group) for group in self.info.iterfind(f"{{{NFE}}}{parent}/{{{NFE}}}{name}")]

    def sum(self, path: str) -> Decimal:
        return sum((item.amount(path) for item in self.lines), ZERO)


def moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        # The schema's pattern lets a comma stand for the offset's sign.
        raise Rejection(215, f"data inválida: {text}") from None


def differs(stated: Decimal, computed: Decimal) -> bool:
    """Beyond the tolerance of one cent around the rounded result."""
    return abs(stated - computed) > Decimal("0.015")


def reject_if(condition: object, code: int, detail: str = "") -> None:
    if condition:
        raise Rejection(code, detail)
