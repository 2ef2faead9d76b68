"""The field table, looked up in both directions."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path as File
from typing import Any

from issuance.layouts import xsd
from issuance.layouts.problems import Path

Tags = tuple[str, ...]
SELECTED = "*"  # stands for the group that the tax situation selects
SITUATED_TAXES = ("ICMS", "IPI", "PIS", "COFINS")
# Two tags that share a Focus field with their ordinary counterpart.
TWINS = {"CSOSN": "CST", "adRemICMS": "pICMS"}


@dataclass
class Field:
    name: str
    paths: list[Tags]  # nearly always one; none if the layout has no place for it
    entries: Scope | None = None  # for a list


Scope = dict[str, Field]


@cache
def note_fields() -> Scope:
    scopes: dict[str, Scope] = {"": {}}
    list_name, group = "", ""
    for line in File(__file__).with_name("fields.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            list_name, _, group = line.strip("[]").partition(":")
        elif line and not line.startswith("#"):
            spelling, tag = line.split()
            name = spelling.removesuffix("[]")
            entry = scopes[list_name].setdefault(name, Field(name, []))
            if tag != "-":
                entry.paths.append(tuple(s for s in (*group.strip().split("/"), tag) if s not in ("", ".")))
            if name != spelling:
                entry.entries = scopes[f"{list_name}.{name}".lstrip(".")] = {}
    return scopes[""]


def spelt(name: str, body: dict[str, Any]) -> str:
    """The item list has two names."""
    return "items" if name == "itens" and body.get("itens") in (None, []) and "items" in body else name


@lru_cache(maxsize=2048)
def leaf_node(parent: xsd.Node, path: Tags) -> xsd.Node | None:
    if SELECTED not in path:
        return parent.find(*path)
    tax = parent.find(*path[:-2])
    assert tax
    return next(group.children[path[-1]] for group in tax.children.values() if path[-1] in group.children)


def _table_tags(tags: Tags) -> Tags:
    """An item's official path as the table writes it."""
    if len(tags) > 2 and tags[0] == "imposto" and tags[1] in SITUATED_TAXES:
        if len(tags) > 3:
            return (*tags[:2], SELECTED, TWINS.get(tags[3], tags[3]))
        if tags[2].startswith(tags[1]):
            return (*tags[:2], SELECTED)
    return tags


def name_of(path: Path, body: Any, scope: Scope | None = None) -> str | None:
    """The caller's name for an official path. A group goes by the first of its fields."""
    if not path:
        return None
    scope = scope or note_fields()
    body = body if isinstance(body, dict) else {}
    for entry in scope.values():
        if entry.entries is not None and path[: len(entry.paths[0])] == entry.paths[0]:
            return _name_in_list(entry, path[len(entry.paths[0]) :], body)
    tags = _table_tags(tuple(step for step in path if isinstance(step, str)))
    names = [spelt(e.name, body) for e in scope.values() if any(p[: len(tags)] == tags for p in e.paths)]
    return next((name for name in names if body.get(name) is not None), names[0] if names else None)


def _name_in_list(entry: Field, rest: Path, body: dict[str, Any]) -> str:
    name = spelt(entry.name, body)
    if not rest:
        return name
    index, rest = (rest[0], rest[1:]) if isinstance(rest[0], int) else (0, rest)
    entries = body.get(name)
    inner = entries[index] if isinstance(entries, list) and index < len(entries) else None
    inner_name = name_of(rest, inner, entry.entries)
    return f"{name}[{index}].{inner_name}" if inner_name else f"{name}[{index}]"
