"""From a caller's tree to a checked one: schema order, final text, and every problem at once."""

from datetime import tzinfo
from typing import Any

from lxml import etree

from issuance.layouts.drafts import Tree
from issuance.layouts.problems import MOST_PROBLEMS, LayoutError, Path, Problem, ProblemCode
from issuance.layouts.times import BRASILIA
from issuance.layouts.xsd.arrangement import Arrangement, arrange
from issuance.layouts.xsd.model import Node
from issuance.layouts.xsd.values import Amount, Style

_FAULTY = object()  # supplied, and already reported


def check(node: Node, tree: Tree, *, zone: tzinfo = BRASILIA, fold: bool = False) -> Tree:
    """The content of `node`, ready for `build`. Raises LayoutError, with paths from below `node`."""
    checked, problems = inspect(node, tree, zone=zone, fold=fold)
    if problems:
        raise LayoutError(problems)
    return checked


def inspect(
    node: Node, tree: Tree, *, zone: tzinfo = BRASILIA, fold: bool = False
) -> tuple[Tree, list[Problem]]:
    """As `check`, for callers with rules of their own to add: the tree then holds the good values."""
    writer = _Writer(Style(zone, fold))
    checked = writer.arranged(node, writer.values(node, tree, ()), tree, ())
    return checked, list(dict.fromkeys(writer.problems))


def _is_zero(node: Node, value: Any) -> bool:
    if isinstance(value, dict):
        return bool(value) and all(_is_zero(node.children[name], inner) for name, inner in value.items())
    return isinstance(node.value, Amount) and isinstance(value, str) and not value.strip("0.")


class _Writer:
    def __init__(self, style: Style) -> None:
        self.style = style
        self.problems: list[Problem] = []

    def fault(self, path: Path, code: ProblemCode, message: str) -> object:
        self.problems.append(Problem(path, code, message))
        if len(self.problems) > 2 * MOST_PROBLEMS:  # the latest few may yet be withdrawn
            raise LayoutError(self.problems[:MOST_PROBLEMS])
        return _FAULTY

    def values(self, group: Node, tree: Tree, path: Path) -> Tree:
        """The children that say something."""
        values = {}
        for name, supplied in tree.items():
            if supplied is None:
                continue
            node = group.children.get(name)
            if node is None:
                self.fault((*path, name), "unknown", "não existe no leiaute")
                continue
            write = self.one if node.max_occurs == 1 else self.many
            if (value := write(node, supplied, (*path, name))) is not None:
                values[name] = value
        return values

    def many(self, node: Node, supplied: Any, path: Path) -> Any:
        entries = supplied if isinstance(supplied, list) else [supplied]
        if len(entries) > node.max_occurs:
            return self.fault(path, "format", f"aceita no máximo {node.max_occurs} itens")
        written = [self.one(node, entry, (*path, i)) for i, entry in enumerate(entries) if entry is not None]
        if any(entry is _FAULTY for entry in written):
            return _FAULTY
        return [entry for entry in written if entry is not None] or None

    def one(self, node: Node, supplied: Any, path: Path) -> Any:
        if value := node.value:
            if supplied == "":
                return None
            try:
                text = value.format(supplied, self.style)
            except ValueError as error:
                return self.fault(path, "format", str(error))
            return None if text == "0" and not value.accepts(text) else text or None
        if node.content is None and isinstance(supplied, etree._Element):
            return supplied
        if not isinstance(supplied, dict):
            return self.fault(path, "format", "deve ser um objeto")
        values = self.values(node, supplied, path)
        if not values:
            return None
        known = len(self.problems)
        checked = self.arranged(node, values, supplied, path)
        if len(self.problems) > known and _is_zero(node, values):  # an incomplete group of zeros is empty
            del self.problems[known:]
            return None
        return checked

    def arranged(self, group: Node, values: Tree, supplied: Tree, path: Path) -> Tree:
        assert group.content
        arrangement = arrange(group.content, frozenset(values))
        if arrangement.problems:
            arrangement = self.rearranged(group, values, supplied, path)
        return {name: values[name] for name in arrangement.order if values[name] is not _FAULTY}

    def rearranged(self, group: Node, values: Tree, supplied: Tree, path: Path) -> Arrangement:
        """Lets idle zeros go and required blanks in, and reports what is still wrong."""
        assert group.content
        zeros = frozenset(name for name, value in values.items() if _is_zero(group.children[name], value))
        missing = arrange(group.content, frozenset(values), zeros).problems
        for name, node in group.children.items():
            if name in values or supplied.get(name) is None:
                continue
            if node.value and node.value.takes_empty:  # a foreigner may have an empty idEstrangeiro
                if len(arrange(group.content, frozenset([*values, name]), zeros).problems) < len(missing):
                    values[name] = ""
            elif node.content and node.max_occurs == 1 and any(p.path == (name,) for p in missing):
                inside = (*path, name)
                idle = self.values(node, supplied[name], inside)
                values[name] = self.arranged(node, idle, supplied[name], inside)
            missing = arrange(group.content, frozenset(values), zeros).problems
        for problem in missing:
            name = str(problem.path[0])
            is_amount = isinstance(group.children[name].value, Amount)
            if problem.code == "required" and is_amount and supplied.get(name) not in (None, ""):
                self.fault((*path, name), "format", "deve ser maior que zero")
            else:
                self.fault((*path, name), problem.code, problem.message)
        return arrange(group.content, frozenset(values), zeros)
