"""Reading the authorities' XML by local names, since namespaces, prefixes and encodings all vary."""

import base64
import binascii
import codecs
import re
import zlib
from datetime import datetime, timedelta, timezone

from lxml import etree

Element = etree._Element

BRASILIA = timezone(timedelta(hours=-3))
MAX_DOCUMENT_BYTES = 4 * 1024 * 1024  # eight times what an authority accepts
_GZIP_IN_BASE64 = b"H4sI"


def parse(xml: bytes) -> Element | None:
    try:
        xml.decode()
        encoding = "utf-8"
    except UnicodeDecodeError:
        encoding = "iso-8859-1"  # some states send it under a UTF-8 declaration
    parser = etree.XMLParser(
        encoding=encoding, resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(xml.removeprefix(codecs.BOM_UTF8).lstrip(), parser)
    except etree.XMLSyntaxError:
        return None
    return None if root.getroottree().docinfo.doctype else root


def find(element: Element | None, *path: str) -> Element | None:
    for name in path:
        if element is not None:
            element = next(element.iterchildren(f"{{*}}{name}"), None)
    return element


def text(element: Element | None, *path: str) -> str:
    found = find(element, *path)
    return "" if found is None else (found.text or "").strip()


def digest(signed: Element | None) -> str:
    return text(signed, "Signature", "SignedInfo", "Reference", "DigestValue")


def number(value: object) -> int | None:
    return int(str(value)) if re.fullmatch(r"[0-9]{1,18}", str(value)) else None


def moment(value: str) -> datetime | None:
    try:
        parsed = datetime.fromisoformat(value)
    except ValueError:
        return None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=BRASILIA)


def detached(element: Element, namespace: str) -> bytes:
    """The element alone, with no prefixes and none of its envelope's declarations."""
    return etree.tostring(_unprefixed(element, None, namespace), encoding="utf-8")


def _unprefixed(element: Element, parent: Element | None, inherited: str) -> Element:
    name = etree.QName(element)
    namespace = name.namespace or inherited
    tag = f"{{{namespace}}}{name.localname}"
    if parent is None:
        copy = etree.Element(tag, element.attrib, {None: namespace})
    else:
        copy = etree.SubElement(parent, tag, element.attrib, {None: namespace})
        copy.tail = element.tail
    copy.text = element.text
    for child in element:
        _unprefixed(child, copy, namespace)
    return copy


def unpack(packed: str) -> bytes:
    """Undoes base64 over gzip. Raises ValueError, in Portuguese."""
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
    try:
        data = base64.b64decode(packed.encode(errors="replace"))
        if data.startswith(_GZIP_IN_BASE64):  # Sefin encodes its events twice
            data = base64.b64decode(data)
        content = inflater.decompress(data, MAX_DOCUMENT_BYTES + 1)
    except (binascii.Error, zlib.error) as error:
        raise ValueError("O documento não está em base64 e gzip válidos.") from error
    if len(content) > MAX_DOCUMENT_BYTES:
        raise ValueError("O documento descompactado excede o tamanho máximo.")
    if not inflater.eof:
        raise ValueError("O documento compactado está incompleto.")
    return content
