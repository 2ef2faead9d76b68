"""The schemas of documents' bodies, from the tables and the official XSDs that read them."""

from issuance.dialects.openapi import schemas
from issuance.dialects.openapi.schemas import Schema, described, listed, record
from issuance.dialects.service_tables import Field, Group
from issuance.layouts.xsd import Node
from issuance.layouts.xsd.values import Amount, Day, ListedAmount, Timestamp, Value

_KINDS: dict[str, Schema] = {
    "text": schemas.CODE,
    "integer": schemas.INTEGER,
    "date": schemas.DAY,
    "timestamp": schemas.MOMENT,
    "texts": listed(schemas.TEXT),
    "exact": schemas.AMOUNT,
    "number": schemas.AMOUNT,
    "flag": schemas.FLAG,
    "tax_id": schemas.TEXT,
}


def of_value(value: Value) -> Schema:
    if isinstance(value, Amount | ListedAmount):
        return schemas.AMOUNT
    if isinstance(value, Timestamp | Day):
        return schemas.DAY if isinstance(value, Day) else schemas.MOMENT
    if value.options:
        numbers = list(dict.fromkeys(int(option) for option in value.options if option.isdecimal()))
        spelled = schemas.choice(value.options)
        return {"anyOf": [spelled, schemas.INTEGER | {"enum": numbers}]} if numbers else spelled
    lengths = {"minLength": value.facets.min_length, "maxLength": value.facets.max_length}
    text = schemas.TEXT | {name: length for name, length in lengths.items() if length}
    if not value.is_code:
        return text
    return {"anyOf": [text | {"pattern": f"^(?:{value.facets.patterns[-1]})$"}, schemas.INTEGER]}


def of_layout(node: Node) -> Schema:
    """No tag is marked as required, since Carimbo fills in many that the layout requires."""
    if node.value:
        one = of_value(node.value)
    else:
        one = record(**{name: of_layout(child) for name, child in node.children.items()})
    return listed(one) if node.max_occurs > 1 else one


def of_table(table: Group, layout: Node | None) -> Schema:
    """`layout` is the node that the table's own path starts from."""
    inside = _descend(layout, table.path)
    members = {
        name: of_table(entry, inside) if isinstance(entry, Group) else _of_field(entry, inside)
        for name, entry in table.fields.items()
    }
    group = record(" ".join(name for name, entry in table.fields.items() if entry.required), **members)
    return described(listed(group) if table.many else group, table.about)


def _of_field(field: Field, group: Node | None) -> Schema:
    node = _descend(group, field.path) if field.path else None
    if field.kind == "text" and field.words:
        schema = schemas.choice(field.words)
    elif field.kind == "text" and node and node.value and not node.value.is_code:
        schema = of_value(node.value)
    else:
        schema = _KINDS[field.kind]
    return described(schema, field.about)


def _descend(node: Node | None, path: str) -> Node | None:
    return node.find(*filter(None, path.split("/"))) if node else None
