"""The one XML parser: no entities, no DTD, no network."""

import threading

from lxml import etree


class MalformedXml(ValueError):
    """The message is a Portuguese sentence."""


class _Parsers(threading.local):
    # lxml serializes the threads that share a parser.
    def __init__(self) -> None:
        self.parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)


_parsers = _Parsers()


def parse_xml(xml: bytes) -> etree._Element:
    try:
        root = etree.fromstring(xml, _parsers.parser)
    except etree.XMLSyntaxError as error:
        raise MalformedXml(f"XML malformado: {error.msg}") from error
    if root.getroottree().docinfo.doctype:
        raise MalformedXml("XML com DOCTYPE não é aceito")
    return root


def local_name(element: etree._Element) -> str:
    return str(element.tag).rpartition("}")[2]


def to_bytes(element: etree._Element) -> bytes:
    """UTF-8 with no declaration, ready to go inside another message."""
    return etree.tostring(element, encoding="UTF-8", xml_declaration=False, with_tail=False)
