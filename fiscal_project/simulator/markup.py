"""Reading and writing the authorities' XML."""

import threading
from xml.sax.saxutils import escape

from lxml import etree

_local = threading.local()


def parse(data: bytes) -> etree._Element:
    """Entities and the network are off. Raises ValueError for malformed XML and for a DOCTYPE."""
    if not hasattr(_local, "parser"):
        _local.parser = etree.XMLParser(resolve_entities=False, no_network=True)
    try:
        root = etree.fromstring(data, _local.parser)
    except etree.XMLSyntaxError as error:
        raise ValueError(str(error)) from None
    if root.getroottree().docinfo.internalDTD is not None:
        raise ValueError("DOCTYPE is not allowed")
    return root


def serialize(element: etree._Element) -> bytes:
    return etree.tostring(element, encoding="utf-8", with_tail=False)


def local_name(element: etree._Element) -> str:
    return str(element.tag).rpartition("}")[2]


def find(element: etree._Element, path: str) -> etree._Element | None:
    """The element at a path of local names, such as `infNFe/ide`."""
    return element.find("{*}" + path.replace("/", "/{*}"))


def text(element: etree._Element, path: str) -> str:
    """The text at a path of local names, or an empty string."""
    found = find(element, path)
    return "" if found is None else found.text or ""


def tags(**values: object) -> str:
    """Simple elements in the order given, escaped, leaving out those that are None or empty."""
    return "".join(
        f"<{name}>{escape(str(value))}</{name}>" for name, value in values.items() if value not in (None, "")
    )
