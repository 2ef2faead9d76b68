"""Each field of a Focus body at its official path, as leniently as the vendor reads it."""

from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any

from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.focus.notes.table import Field, Scope, Tags, leaf_node, note_fields, spelt
from issuance.layouts import keys, xsd
from issuance.layouts.drafts import Tree
from issuance.layouts.money import is_zero, round_money, to_decimal
from issuance.layouts.nfe.schemas import content_node
from issuance.layouts.places import STATE_CODES
from issuance.layouts.problems import MOST_PROBLEMS, ProblemCode
from issuance.layouts.xsd.values import Amount

_BOOLEANS = {"true": True, "false": False}
# Takes the place of a faulty amount, so that the fields computed from it are not reported as well.
_STAND_IN = Decimal(1)
# Optional codes whose lists have no zero, which clients send to mean "none".
_ZERO_MEANS_NONE = {"indBemMovelUsado", "indDoacao", "motDesICMS", "motDesICMSST", "motRedAdRem", "cRegTrib"}


def place(body: dict[str, Any]) -> tuple[Tree, list[FieldError]]:
    """Amounts become rounded Decimals. Other values are left for the writer to judge."""
    placer = Placer()
    if body.get("itens") and body.get("items") and body["itens"] != body["items"]:
        placer.refuse("items", "conflict", "não pode ser informado junto com itens")
    items_name = spelt("itens", body)
    tree = placer.group(body, note_fields() | {items_name: note_fields()["itens"]}, content_node(), "")
    return tree, placer.errors


class Placer:
    def __init__(self) -> None:
        self.errors: list[FieldError] = []

    def refuse(self, name: str, code: ProblemCode, message: str) -> None:
        self.errors.append(FieldError(name, code, message))
        if len(self.errors) >= MOST_PROBLEMS:
            raise InvalidInput(self.errors)

    def group(self, body: dict[str, Any], scope: Scope, node: xsd.Node, prefix: str) -> Tree:
        tree: Tree = {}
        for name, value in body.items():
            field = scope.get(name)
            if field is None or value is None or (isinstance(value, str) and not value.strip()):
                continue
            if not field.paths and not is_zero(value):
                self.refuse(prefix + name, "unknown", "não existe mais no leiaute da NF-e")
            for path in field.paths:
                if field.entries is None:
                    placed = self.value(value, node, path, prefix + name)
                else:
                    placed = self.entries(value, field, node, prefix + name)
                if placed is not None:
                    self.put(tree, path, placed, prefix + name)
        return tree

    def put(self, tree: Tree, path: Tags, value: Any, name: str) -> None:
        for tag in path[:-1]:
            tree = tree.setdefault(tag, {})
        tag = path[-1] if path else ""
        if tag not in tree or is_zero(tree[tag]):
            tree[tag] = value
        elif tree[tag] != value and not is_zero(value):
            self.refuse(name, "conflict", f"contradiz outro campo que também preenche {tag}")

    def value(self, value: Any, node: xsd.Node, path: Tags, name: str) -> Any:
        if isinstance(value, dict | list):
            self.refuse(name, "format", "deve ser um texto ou um número")
            return None
        try:
            return _converter(node, path)(value)
        except ValueError as error:
            self.refuse(name, "format", str(error))
            return _STAND_IN

    def entries(self, value: Any, field: Field, parent: xsd.Node, name: str) -> Any:
        node = parent.find(*field.paths[0])
        assert node
        assert field.entries
        if not isinstance(value, list) or len(value) > node.max_occurs:
            self.refuse(name, "format", f"deve ser uma lista de até {node.max_occurs} itens")
            return None
        entries = []
        for index, entry in enumerate(value):
            if node.value and not isinstance(entry, dict):  # a list of bare values
                entry = dict.fromkeys(field.entries, entry)
            if not isinstance(entry, dict):
                self.refuse(f"{name}[{index}]", "format", "deve ser um objeto")
                entry = {}
            tree = self.group(entry, field.entries, node, f"{name}[{index}].")
            entries.append(tree.get("") if node.value else tree)
        if not entries:
            return None
        return entries if node.max_occurs > 1 else entries[0]


@lru_cache(maxsize=2048)
def _converter(parent: xsd.Node, path: Tags) -> Callable[[Any], Any]:
    node = leaf_node(parent, path)
    tag = node.name if node else ""
    if node and isinstance(node.value, Amount):
        scale = node.value.scale
        return lambda value: _amount(value, scale)
    if tag.startswith(("CNPJ", "CPF")):
        width = 14 if tag.startswith("CNPJ") else 11
        return lambda value: f"{value:0{width}}" if type(value) is int else value
    if tag in ("refNFe", "refCTe", "chNFe", "chaveAcesso"):
        return lambda value: keys.clean(value) if isinstance(value, str) else value
    if tag in ("cUF", "cUFOrig"):
        return lambda value: STATE_CODES.get(str(value).strip().upper(), value)
    if tag == "indEscala":
        return lambda value: {"1": "S", "0": "N"}.get(str(_code(value)), value)
    if tag in ("CEST", "cEAN", "cEANTrib"):
        return lambda value: None if str(value).strip() == "0" else value
    if tag == "cEnq":
        return _code
    if tag in _ZERO_MEANS_NONE:
        return lambda value: None if is_zero(_code(value)) else _code(value)
    return _code if node and node.value and node.value.options else lambda value: value


def _amount(value: Any, scale: int) -> Decimal:
    amount = round_money(to_decimal(value), scale)
    if amount < 0:
        raise ValueError("não pode ser negativo")
    return amount


def _code(value: Any) -> Any:
    """One spelling for 1, 1.0, "1", true and "true", so that defaults can depend on it."""
    if isinstance(value, str):
        value = _BOOLEANS.get(value.strip().lower(), value.strip())
    if isinstance(value, int | float | Decimal):
        number = int(value) if isinstance(value, bool) else to_decimal(value)
        return str(int(number) if number == int(number) else number)
    return value
