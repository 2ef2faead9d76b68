"""An issued note under Focus's field names."""

from typing import Any

from issuance.dialects.focus.notes.table import SELECTED, TWINS, Scope, Tags, leaf_node, note_fields
from issuance.layouts import nfe, xsd
from issuance.layouts.drafts import Tree
from issuance.layouts.nfe.schemas import content_node
from issuance.layouts.xsd.values import Amount

_SITUATION_SUFFIXES = {"ICMSPart": "_partilha", "ICMSST": "_st"}
# Each pair fills the same tag: the first in ICMSST, the second elsewhere.
_BY_GROUP = (
    ("icms_base_calculo_retido_remetente", "icms_base_calculo_retido_st"),
    ("icms_valor_retido_remetente", "icms_valor_retido_st"),
)
_NULL_WHEN_ABSENT = ("indicador_intermediario", "ibs_cbs_is_valor_total")


def describe_note(xml: bytes) -> dict[str, Any]:
    """`requisicao_nota_fiscal`: every scalar as text, every list present."""
    note = nfe.read(xml)
    content = note["infNFe"] | {"infNFeSupl": note.get("infNFeSupl", {})}
    description: dict[str, Any] = dict.fromkeys(_NULL_WHEN_ABSENT) | _describe(
        content, note_fields(), content_node()
    )
    for item, described in zip(content["det"], description["itens"], strict=True):
        group = next(iter(item.get("imposto", {}).get("ICMS", {})), "")
        if group in _SITUATION_SUFFIXES:
            described["icms_situacao_tributaria"] += _SITUATION_SUFFIXES[group]
        for in_icms_st, elsewhere in _BY_GROUP:
            described.pop(elsewhere if group == "ICMSST" else in_icms_st, None)
    return description


def _describe(tree: Tree | str, scope: Scope, parent: xsd.Node) -> dict[str, Any]:
    description: dict[str, Any] = {}
    for field in scope.values():
        value = next((found for path in field.paths if (found := _value_at(tree, path)) is not None), None)
        if field.entries is not None:
            entries = [value] if isinstance(value, dict) else value or []
            node = leaf_node(parent, field.paths[0])
            assert node
            description[field.name] = [_describe(entry, field.entries, node) for entry in entries]
        elif value is not None:
            description[field.name] = _as_focus_writes(value, leaf_node(parent, field.paths[0]))
    return description


def _as_focus_writes(text: str, node: xsd.Node | None) -> str:
    """Zero is "0"; quantities and rates have their four decimals."""
    if not node or not isinstance(node.value, Amount):
        return text
    whole, _, decimals = text.partition(".")
    places = 4 if node.value.scale == 4 else 2
    return f"{whole}.{decimals.ljust(places, '0')}" if text.strip("0.") else "0"


def _value_at(tree: Any, path: Tags) -> Any:
    for tag in path:
        if tag == SELECTED:
            group: Tree = next((child for child in tree.values() if isinstance(child, dict)), {})
            tree = group | {TWINS[twin]: group[twin] for twin in TWINS if twin in group}
        elif (tree := tree.get(tag)) is None:
            return None
    return tree
