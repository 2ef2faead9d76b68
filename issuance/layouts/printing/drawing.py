"""What is drawn alike on every kind of page."""

import math
from collections.abc import Sequence

from fpdf import FPDF

_LARGEST_WATERMARK = 54  # points


def watermark(pdf: FPDF, lines: Sequence[str]) -> None:
    """Along the page's diagonal, pale enough to read through."""
    if not lines:
        return
    x, y = pdf.w / 2, pdf.h / 2
    with (
        pdf.local_context(text_color=(190, 0, 0), fill_opacity=0.22),
        pdf.rotation(math.degrees(math.atan2(y, x)), x, y),
    ):
        pdf.set_font("Helvetica", "B", _LARGEST_WATERMARK)
        room = 0.6 * math.hypot(pdf.w, pdf.h)
        pdf.set_font_size(_LARGEST_WATERMARK * min(1, room / max(map(pdf.get_string_width, lines))))
        leading = 1.25 * pdf.font_size
        for index, line in enumerate(lines):
            pdf.text(x - pdf.get_string_width(line) / 2, y + (index + 0.8 - len(lines) / 2) * leading, line)
