"""What a caller may choose about a printed page."""

from dataclasses import dataclass

FORMATS = ("padrao", "retrato", "paisagem", "etiqueta")


class PrintError(Exception):
    """The page could not be made. The message is a Portuguese sentence."""


@dataclass(frozen=True)
class Options:
    """Each document takes what applies to it. The DANFSe's fixed layout has no logo or footer."""

    logo: bytes | None = None  # PNG, JPEG, GIF, BMP or WebP
    cancelled: bool = False  # a note's XML never says so
    substituted: bool = False  # NFS-e
    trade_name: bool = False  # show xFant on a DANFE; a receipt always does
    footer: str = ""  # "left|centre|right"
    format: str = "padrao"  # DANFE; "padrao" follows the note's tpImp
    stub: bool = True  # DANFE: the slip that the recipient signs
    summary: bool = False  # receipt: without the items
    width: int = 80  # receipt, in millimetres
    margins: tuple[int, int, int, int] = (2, 2, 2, 2)  # receipt: left, top, right, bottom

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise PrintError(f"O formato deve ser um destes: {', '.join(FORMATS)}.")
        if not 40 <= self.width <= 210:
            raise PrintError("A largura deve estar entre 40 e 210 mm.")
        if not all(0 <= margin <= 9 for margin in self.margins):
            raise PrintError("As margens devem estar entre 0 e 9 mm.")
