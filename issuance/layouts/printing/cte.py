"""The DACTE: brazilfiscalreport's, with Carimbo's marks."""

from brazilfiscalreport.dacte import Dacte, DacteConfig

from issuance.layouts.parsing import to_bytes
from issuance.layouts.printing import source
from issuance.layouts.printing.drawing import watermark
from issuance.layouts.printing.options import Options, PrintError
from issuance.layouts.printing.source import Note, find

_MASCULINE = {source.CANCELLED: "CANCELADO", source.CONTINGENCY: "EMITIDO EM CONTINGÊNCIA"}


class _Dacte(Dacte):
    def __init__(self, note: Note, config: DacteConfig) -> None:
        self.note = note
        super().__init__(to_bytes(note.root), config)

    def _draw_void_watermark(self) -> None:
        watermark(self, [_MASCULINE.get(mark, mark) for mark in self.note.marks])


def pdf(note: Note, options: Options) -> bytes:
    if note.model != "57" or source.text(note.root, "ide", "tpCTe") in ("5", "6"):
        raise PrintError("Não há impressão para CT-e OS, CT-e Simplificado ou GTV-e.")
    config = DacteConfig(logo=source.logo(options), display_ibs_cbs=find(note.root, "IBSCBS") is not None)
    return bytes(_Dacte(note, config).output())
