"""The NFC-e's till receipt: brazilfiscalreport's, with exact quantities and Carimbo's marks."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from brazilfiscalreport.danfce import Danfce, DanfceConfig
from brazilfiscalreport.danfce.config import FontType, Margins
from brazilfiscalreport.danfce.danfce_conf import HOMOLOGATION_NOTICE, PENDING_AUTH_NOTICE, TOTAL_ADDITIONS

from issuance.layouts.parsing import to_bytes
from issuance.layouts.printing import source
from issuance.layouts.printing.drawing import watermark
from issuance.layouts.printing.options import Options, PrintError
from issuance.layouts.printing.source import Note, exact, text

# What the library prints in place of a missing trade name or address.
_PLACEHOLDERS = ("-", "End.: -", "Bairro: -")


@dataclass(kw_only=True)
class _Config(DanfceConfig):
    note: Note
    options: Options


class _Contents(Danfce):
    """What a receipt says, on paper or on a screen."""

    def _parse_xml(self) -> dict[str, Any]:
        data = super()._parse_xml()
        data["footer"]["authorized"] = bool(self.config.note.protocol)
        return data

    def _parse_notices(self, ide: Any, prot: Any) -> list[str]:
        note = self.config.note
        notices = [HOMOLOGATION_NOTICE if mark == source.HOMOLOGATION else mark for mark in note.marks]
        if HOMOLOGATION_NOTICE in notices:  # which already says it
            notices.remove(source.NO_VALUE)
        return [*notices, PENDING_AUTH_NOTICE] if prot is None else notices

    def _parse_items(self, dets: list[Any]) -> list[dict[str, str]]:
        # The library rounds to two places: 0.355 kg, or fuel at 5.899 a litre, would be misprinted.
        items = super()._parse_items(dets)
        for item, product in zip(items, self.config.note.root.iter("{*}prod"), strict=True):
            item["quantity"] = exact(text(product, "qCom"), 0)
            item["unit_value"] = exact(text(product, "vUnCom"), 2)
        return items

    def _parse_totals(self, total: Any, dets: list[Any], item_count: int) -> dict[str, str]:
        # The library counts relieved ICMS as a discount even where the note doesn't deduct it.
        totals = super()._parse_totals(total, dets, item_count)
        stated = source.find(self.config.note.root, "ICMSTot")

        def amount(*tags: str) -> Decimal:
            return sum((Decimal(text(stated, tag) or 0) for tag in tags), Decimal())

        if amount("vProd", *TOTAL_ADDITIONS) == amount("vNF", "vDesc"):
            totals["discount"] = exact(text(stated, "vDesc"), 2) if amount("vDesc") else ""
        return totals


class _Reader(_Contents):
    def __init__(self, config: _Config) -> None:
        self.config, self.root = config, config.note.root
        self.price_precision = self.quantity_precision = 2


class _Receipt(_Contents):
    def _draw_flow_text(self, text: str, *style: Any) -> None:
        if text not in _PLACEHOLDERS:
            super()._draw_flow_text(text, *style)

    def _draw_watermark(self) -> None:
        if source.CANCELLED in self.config.note.marks:
            watermark(self, [source.CANCELLED])

    def _draw_items(self) -> None:
        if not self.config.options.summary:
            super()._draw_items()

    def _draw_footer(self) -> None:
        super()._draw_footer()
        if self.config.note.contingency:  # the manual wants it said twice
            self._draw_centered_text(source.CONTINGENCY, font_style="B")
        for message, alignment in source.footer_parts(self.config.options):
            self._draw_flow_text(message, alignment, 3, "", 7, 0)


def _config(note: Note, options: Options) -> _Config:
    if note.model != "65":
        raise PrintError("Não foi possível imprimir: o cupom só existe para NFC-e.")
    left, top, right, bottom = options.margins
    return _Config(
        note=note,
        options=options,
        logo=source.logo(options),
        margins=Margins(top, right, bottom, left),
        paper_width=options.width,
        font_type=FontType.HELVETICA,  # thermal printers lose the thin strokes of Times
    )


def contents(note: Note, options: Options) -> tuple[dict[str, Any], bytes | None]:
    """The receipt's texts, and its logo as a PNG."""
    config = _config(note, options)
    return _Reader(config)._parse_xml(), config.logo


def pdf(note: Note, options: Options) -> bytes:
    return bytes(_Receipt(to_bytes(note.root), _config(note, options)).output())
