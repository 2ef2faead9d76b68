"""Between checked trees and XML elements."""

from copy import deepcopy
from typing import Any

from lxml import etree

from issuance.layouts.drafts import Tree
from issuance.layouts.parsing import local_name
from issuance.layouts.xsd.model import Node


def build(node: Node, checked: Tree) -> etree._Element:
    """The element for a tree that came from `check` or `to_tree`, in the tree's own order."""
    root = etree.Element(node.tag, nsmap={None: node.tag[1:].partition("}")[0]})
    _fill(root, node, checked)
    return root


def _fill(parent: etree._Element, group: Node, tree: Tree) -> None:
    for name, value in tree.items():
        node = group.children[name]
        if node.is_attribute:
            parent.set(name, value)
        elif isinstance(value, str):
            etree.SubElement(parent, node.tag).text = value
        else:
            for entry in value if isinstance(value, list) else (value,):
                if isinstance(entry, dict):
                    _fill(etree.SubElement(parent, node.tag), node, entry)
                elif isinstance(entry, str):
                    etree.SubElement(parent, node.tag).text = entry
                else:
                    parent.append(deepcopy(entry))


def to_tree(element: etree._Element, node: Node | None = None) -> Tree:
    """Attributes and children as text, without the signature.

    A tag that `node` lets repeat is always a list. Tags that it does not know are kept.
    """
    tree: Tree = dict(element.attrib)
    for child in element.iterchildren("*"):
        name = local_name(child)
        if name == "Signature":
            continue
        known = node.children.get(name) if node else None
        is_group = not known.value if known else bool(len(child) or child.attrib)
        value: Any = to_tree(child, known) if is_group else child.text or ""
        if name in tree:
            if not isinstance(tree[name], list):
                tree[name] = [tree[name]]
            tree[name].append(value)
        else:
            tree[name] = [value] if known and known.max_occurs > 1 else value
    return tree
