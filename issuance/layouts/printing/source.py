"""Reading a stored document for printing, and deciding how its pages are marked."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from io import BytesIO

from lxml import etree
from PIL import Image, ImageOps

from issuance.layouts.parsing import parse_xml
from issuance.layouts.printing.options import Options, PrintError
from issuance.layouts.text import normalize

Element = etree._Element

CANCELLED = "CANCELADA"
CONTINGENCY = "EMITIDA EM CONTINGÊNCIA"
DENIED = "USO DENEGADO"
HOMOLOGATION = "HOMOLOGAÇÃO"
NO_VALUE = "SEM VALOR FISCAL"
PREVIEW = "PRÉVIA"

LOGO_PIXELS = 400  # 300 dots per inch in the largest box that a logo gets
_BEYOND_THE_FONTS = re.compile(r"[^\n\x20-\x7e\xa1-\xff]")
_DENIAL_CODES = ("110", "301", "302", "303")
_NORMAL_EMISSIONS = ("1", "3")  # 3 is the tax authority's own app
_VALID_BEFORE_AUTHORIZATION = ("2", "4", "5", "9")  # security forms, EPEC and offline
_NAMES = {"infNFe": "uma NF-e ou NFC-e completa", "infCte": "um CT-e", "infNFSe": "uma NFS-e nacional"}


def read(xml: bytes) -> Element:
    """The tree, with its text reduced to what the built-in PDF fonts can draw."""
    root = parse_xml(xml)
    for element in root.iter(etree.Element):
        if element.text:
            element.text = _drawable(element.text).strip()
    return root


def _drawable(words: str) -> str:
    return _BEYOND_THE_FONTS.sub(lambda found: _substitute(found[0]), unicodedata.normalize("NFC", words))


def _substitute(character: str) -> str:
    try:
        return " " if character.isspace() else normalize(character)
    except ValueError:  # an emoji in someone else's note is no reason to refuse the page
        return "?"


def find(element: Element | None, *path: str) -> Element | None:
    """Each step is the first descendant with that local name."""
    for name in path:
        if element is not None:
            element = next(element.iterdescendants(f"{{*}}{name}"), None)
    return element


def text(element: Element | None, *path: str) -> str:
    found = find(element, *path)
    return "" if found is None else (found.text or "").strip()


def require(root: Element, tag: str) -> Element:
    found = find(root, tag)
    if found is None:
        raise PrintError(f"Não foi possível imprimir: o XML não é {_NAMES[tag]}.")
    return found


def moment(timestamp: str) -> str:
    """Day first, on the clock of whoever wrote it."""
    return f"{'/'.join(reversed(timestamp[:10].split('-')))} {timestamp[11:19]}".strip()


def decimal_places(number: str) -> int:
    """How many are needed to print it without rounding."""
    return len(number.partition(".")[2].rstrip("0"))


def exact(number: str, least_places: int) -> str:
    written = f"{Decimal(number):,.{max(least_places, decimal_places(number))}f}"
    return written.translate(str.maketrans(",.", ".,"))


def logo(options: Options) -> bytes | None:
    """As a small PNG. Raster formats only: an SVG could make the library fetch an address."""
    if not options.logo:
        return None
    try:
        with Image.open(BytesIO(options.logo), formats=("PNG", "JPEG", "GIF", "BMP", "WEBP")) as original:
            original.thumbnail((LOGO_PIXELS, LOGO_PIXELS))
            image = ImageOps.exif_transpose(original).convert("RGBA")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise PrintError(
            "Não foi possível imprimir: o logotipo não é uma imagem PNG ou JPEG válida."
        ) from error
    png = BytesIO()
    image.save(png, "PNG", compress_level=1)
    return png.getvalue()


def footer_parts(options: Options) -> list[tuple[str, str]]:
    """Each message with its alignment: L, C or R."""
    parts = zip(_drawable(" ".join(options.footer.split())).split("|", 2), "LCR", strict=False)
    return [(message, alignment) for message, alignment in parts if message]


@dataclass(frozen=True)
class Note:
    """An NF-e, NFC-e or CT-e."""

    root: Element
    model: str
    protocol: str  # number and time; empty unless authorized
    contingency: str  # since when and why; empty for a normal emission
    marks: tuple[str, ...]

    @classmethod
    def read(cls, xml: bytes, tag: str, options: Options) -> Note:
        root = read(xml)
        ide = find(require(root, tag), "ide")
        receipt = find(root, "infProt")
        code, emission = text(receipt, "cStat"), text(ide, "tpEmis")
        authorized = bool(text(receipt, "nProt")) and code not in _DENIAL_CODES
        preview = receipt is None and find(root, "Signature") is None
        circulates = authorized or (
            receipt is None and not preview and emission in _VALID_BEFORE_AUTHORIZATION
        )
        test = text(ide, "tpAmb") != "1"
        contingency = ""
        if emission not in _NORMAL_EMISSIONS:
            since = moment(text(ide, "dhCont"))
            contingency = f"{CONTINGENCY} desde {since}: {text(ide, 'xJust')}" if since else CONTINGENCY
        marks = {
            PREVIEW: preview,
            CANCELLED: options.cancelled or code in ("101", "151"),
            DENIED: code in _DENIAL_CODES,
            CONTINGENCY: bool(contingency),
            HOMOLOGATION: test,
            NO_VALUE: test or not circulates,
        }
        protocol = f"{text(receipt, 'nProt')} - {moment(text(receipt, 'dhRecbto'))}" if authorized else ""
        return cls(
            root, text(ide, "mod"), protocol, contingency, tuple(mark for mark in marks if marks[mark])
        )
