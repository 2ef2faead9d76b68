"""The DANFE: brazilfiscalreport's, with Carimbo's marks and options, paginated in linear time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from brazilfiscalreport.danfe import (
    DanfeConfig,
    DanfeEtiqueta,
    DanfeLayout,
    DecimalConfig,
    FooterStamp,
    ProductDescriptionConfig,
)
from brazilfiscalreport.danfe.danfe import resolve_layout
from brazilfiscalreport.danfe.danfe_moc_7_0 import DanfeMoc70
from brazilfiscalreport.danfe.danfe_nt_2026_010 import DanfeNt2026010
from brazilfiscalreport.xfpdf import xFPDF
from fpdf.table import Table

from issuance.layouts.parsing import to_bytes
from issuance.layouts.printing import source
from issuance.layouts.printing.drawing import watermark
from issuance.layouts.printing.options import Options
from issuance.layouts.printing.source import Note, find, text

_ISSUER_NAME_POINTS = 12


class _ItemTable(Table):
    """The older layout's table, whose rows the library would lay out six times each."""

    only_measured = False
    _rows_info: list[Any] | None = None

    def _compute_rows_info(self) -> Any:
        self._rows_info = self._rows_info or list(super()._compute_rows_info())
        return self._rows_info

    def _render_table_row(self, *args: Any, **settings: Any) -> None:
        if not self.only_measured:
            super()._render_table_row(*args, **settings)


class LinearPaging(xFPDF):
    """For each page the library measures every remaining item. This shows it only about a pageful."""

    _window = 16
    _splitting = False

    def _calculate_product_splits(
        self, products: list[Any], height_product_table: float
    ) -> tuple[list, list]:
        self._splitting = True
        while True:
            fitting, spare = super()._calculate_product_splits(products[: self._window], height_product_table)
            if spare or self._window >= len(products):
                break
            self._window *= 2
        self._splitting, self._window = False, len(fitting) + 2
        return fitting, products[len(fitting) :]

    def cell(self, *args: Any, **settings: Any) -> Any:
        """A row's height is known before its text is drawn."""
        return None if self._splitting else super().cell(*args, **settings)

    @contextmanager
    def table(self, **settings: Any) -> Iterator[Table]:
        table = _ItemTable(self, **settings)
        table.only_measured = self._splitting
        yield table
        table.render()


class _Danfe(LinearPaging):
    _measuring = False

    def __init__(self, xml: bytes, note: Note, options: Options) -> None:
        self.note, self.options = note, options
        super().__init__(xml, _config(note, options))

    def add_page(self, **settings: Any) -> None:
        if not self.options.stub:
            self.receipt_kinds: list[str] = []
        super().add_page(**settings)

    @contextmanager
    def _disable_writing(self) -> Iterator[None]:
        before, self._measuring = self._measuring, True
        with super()._disable_writing():
            yield
        self._measuring = before

    def image(self, *args: Any, **settings: Any) -> None:
        # The barcode takes longer than the rest of a short note, and the library draws it twice just to measure.
        if not self._measuring:
            super().image(*args, **settings)

    def text_box(self, text: str, *args: Any, **settings: Any) -> None:
        super().text_box(text.removesuffix("\nFone: "), *args, **settings)

    def multi_cell(self, *args: Any, **settings: Any) -> Any:
        # The issuer's name has room for two lines, and a long one would run into the address.
        if self.font_size_pt == _ISSUER_NAME_POINTS and self.font_style == "B":
            room = 1.6 * settings["w"]  # two lines, less what wrapping wastes
            self.set_font_size(self.font_size_pt * room / max(room, self.get_string_width(settings["text"])))
        return super().multi_cell(*args, **settings)

    def _get_usage_protocol(self) -> str:
        return self.note.protocol

    def _get_additional_data_content(self) -> str:
        return " | ".join(filter(None, (self.note.contingency, super()._get_additional_data_content())))

    def _draw_void_watermark(self) -> None:
        watermark(self, self.note.marks)

    def _draw_footer_stamp(self) -> None:
        parts = source.footer_parts(self.options)
        self.set_font(self.default_font, "", 7)
        for message, alignment in parts:
            self.set_xy(self.l_margin, self.h - self.b_margin + 1)
            self.cell(self.epw, 3, self.long_field(message, self.epw / len(parts)), align=alignment)


class _Danfe2026(_Danfe, DanfeNt2026010):
    pass


class _DanfeBefore2026(_Danfe, DanfeMoc70):
    pass


class _Label(DanfeEtiqueta):
    def __init__(self, note: Note) -> None:
        self.note = note
        super().__init__(to_bytes(note.root))

    def _draw_watermark(self) -> None:
        watermark(self, self.note.marks)


def _config(note: Note, options: Options) -> DanfeConfig:
    def places(*tags: str) -> int:
        return max(source.decimal_places(text(found)) for found in note.root.iter(*tags))

    return DanfeConfig(
        logo=source.logo(options),
        # The library would round a unit price to four places, and the line would no longer multiply out.
        decimal_config=DecimalConfig(
            price_precision=max(2, places("{*}vUnCom", "{*}vUnTrib")),
            quantity_precision=max(2, places("{*}qCom", "{*}qTrib")),
        ),
        product_description_config=ProductDescriptionConfig(display_branch=True),  # lots and expiry dates
        footer_stamp=FooterStamp(text=options.footer, height=3),
    )


def pdf(note: Note, options: Options) -> bytes:
    name, trade_name = find(note.root, "emit", "xNome"), text(note.root, "emit", "xFant")
    if options.trade_name and trade_name and name is not None:
        name.text = f"{trade_name} - {name.text}"
    if options.format == "etiqueta":
        return bytes(_Label(note).output())
    if (orientation := find(note.root, "ide", "tpImp")) is not None:
        landscape = options.format == "paisagem" or (options.format == "padrao" and orientation.text == "2")
        orientation.text = "2" if landscape else "1"
    xml = to_bytes(note.root)
    layout = _DanfeBefore2026 if resolve_layout(xml) is DanfeLayout.MOC_7_0 else _Danfe2026
    return bytes(layout(xml, note, options).output())
