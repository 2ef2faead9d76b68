"""Places in a DPS tree, written "serv/cServ/cTribNac". The tree may still be as a caller sent it."""

from decimal import Decimal
from typing import Any

from issuance.layouts.drafts import Tree
from issuance.layouts.problems import Problem, ProblemCode

REGIME = "prest/regTrib"
SERVICE = "serv/cServ"
PRICE = "valores/vServPrest/vServ"
DISCOUNTS = "valores/vDescCondIncond"
DEDUCTIONS = "valores/vDedRed/documentos/docDedRed"
ISS = "valores/trib/tribMun"
FEDERAL = "valores/trib/tribFed"
PIS_COFINS = "valores/trib/tribFed/piscofins"
TOTAL_TAXES = "valores/trib/totTrib"
IBS_CBS_CLASS = "IBSCBS/valores/trib/gIBSCBS"


def get(tree: Any, path: str) -> Any:
    """None for what is absent or blank."""
    for tag in path.split("/"):
        if not isinstance(tree, dict):
            return None
        tree = tree.get(tag)
    return None if isinstance(tree, str) and not tree.strip() else tree


def put(tree: Tree, path: str, value: object) -> None:
    """Copies the groups on the way, so a caller's own are never changed. A malformed group is left alone."""
    *groups, last = path.split("/")
    for tag in groups:
        group = tree.get(tag) or {}
        if not isinstance(group, dict):
            return
        tree[tag] = dict(group)
        tree = tree[tag]
    tree[last] = value


def fill(tree: Tree, path: str, value: object) -> None:
    if value is not None and get(tree, path) is None:
        put(tree, path, value)


def take(tree: Tree, path: str) -> Any:
    """Removes the value, even a blank one, and returns what `get` would have."""
    value = get(tree, path)
    parent, _, tag = path.rpartition("/")
    group = get(tree, parent) if parent else tree
    if isinstance(group, dict) and tag in group:
        put(tree, path, None)
    return value


def amount(checked: Tree, path: str) -> Decimal:
    return Decimal(get(checked, path) or 0)


def problem(path: str, code: ProblemCode, message: str) -> Problem:
    return Problem(tuple(int(step) if step.isdigit() else step for step in path.split("/")), code, message)
