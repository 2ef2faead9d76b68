"""The part of XML Schema that the official layouts use, compiled into plain objects."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from lxml import etree

from issuance.layouts.parsing import local_name
from issuance.layouts.xsd.values import Facets, Value, value_type

XS = "{http://www.w3.org/2001/XMLSchema}"
_UNBOUNDED = 1_000_000


@dataclass(eq=False)
class Node:
    """An element or attribute: a `value`, or a group of `children`, or neither where any XML goes."""

    name: str
    tag: str  # with its namespace
    value: Value | None = None
    content: Block | None = None
    max_occurs: int = 1
    is_attribute: bool = False
    children: dict[str, Node] = field(default_factory=dict)

    def find(self, *path: str | int) -> Node | None:
        """The descendant at this path; indexes are skipped."""
        node = self
        for step in path:
            if isinstance(step, str):
                if step not in node.children:
                    return None
                node = node.children[step]
        return node


@dataclass(eq=False)
class Block:
    """A sequence, a choice, or one tag's place in either."""

    optional: bool
    tag: str = ""
    parts: tuple[Block, ...] = ()
    is_choice: bool = False

    @cached_property
    def tags(self) -> tuple[str, ...]:
        return (self.tag,) if self.tag else tuple(tag for part in self.parts for tag in part.tags)


class Compiler:
    def __init__(self, documents: Iterable[etree._Element], namespace: str) -> None:
        self.namespace = namespace
        self.types: dict[str, etree._Element] = {}
        self.elements: dict[str, etree._Element] = {}
        self.values: dict[str, Value] = {}
        for document in documents:
            for definition in document.iterfind(f"{XS}*[@name]"):
                index = self.elements if local_name(definition) == "element" else self.types
                index[definition.attrib["name"]] = definition

    def node(self, declaration: etree._Element) -> Node:
        name = declaration.attrib["name"]
        is_attribute = local_name(declaration) == "attribute"
        node = Node(name, name if is_attribute else f"{{{self.namespace}}}{name}", is_attribute=is_attribute)
        limit = declaration.get("maxOccurs", "1")
        node.max_occurs = _UNBOUNDED if limit == "unbounded" else int(limit)
        type_name = declaration.get("type", "")
        inline = next(declaration.iterchildren(f"{XS}simpleType", f"{XS}complexType"), None)
        definition = self.types.get(type_name, inline)
        if definition is not None and local_name(definition) == "complexType":
            if definition.find(f"{XS}*/{XS}any") is None:
                node.content = self._block(definition, node)
        elif fixed := declaration.get("fixed"):
            node.value = value_type(Facets(options=(fixed,)))
        elif type_name in self.values:
            node.value = self.values[type_name]
        else:
            node.value = value_type(self._facets(definition, type_name))
            if type_name:
                self.values[type_name] = node.value
        return node

    def _block(self, source: etree._Element, owner: Node) -> Block:
        parts = []
        for child in source.iterchildren(
            *(XS + kind for kind in ("sequence", "choice", "element", "attribute"))
        ):
            if local_name(child) in ("sequence", "choice"):
                parts.append(self._block(child, owner))
            elif "ref" not in child.attrib:  # the only reference is to the signature, which the signer adds
                node = self.node(child)
                owner.children[node.name] = node
                optional = child.get("use") != "required" if node.is_attribute else _is_optional(child)
                parts.append(Block(optional, tag=node.name))
        return Block(_is_optional(source), parts=tuple(parts), is_choice=local_name(source) == "choice")

    def _facets(self, definition: etree._Element | None, type_name: str) -> Facets:
        restriction = None if definition is None else definition.find(f"{XS}restriction")
        if restriction is None:
            return Facets(built_in=type_name.rpartition(":")[2])
        base = restriction.get("base", "")
        facets = self._facets(self.types.get(base), base)

        def stated(*names: str) -> list[str]:
            return [facet.attrib["value"] for facet in restriction.iterchildren(*(XS + n for n in names))]

        if patterns := stated("pattern"):
            facets.patterns.append("|".join(patterns))
        facets.options = tuple(stated("enumeration")) or facets.options
        for length in stated("length", "minLength"):
            facets.min_length = int(length)
        for length in stated("length", "maxLength"):
            facets.max_length = int(length)
        return facets


def _is_optional(particle: etree._Element) -> bool:
    return particle.get("minOccurs") == "0"
