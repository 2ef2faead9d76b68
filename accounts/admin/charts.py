"""Stacked columns, laid out for templates/admin/console/chart.html."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

WIDEST_COLUMN = 8  # per cent


@dataclass(frozen=True)
class Series:
    label: Any
    tone: str
    values: Sequence[float]


def column_chart(title: Any, labels: Sequence[str], series: Sequence[Series]) -> dict[str, Any]:
    """Positions are percentages, as text so that no language puts a decimal comma in them."""
    stacks = list(zip(*(each.values for each in series), strict=True))
    highest, slot = max(map(sum, stacks), default=0), 100 / max(len(labels), 1)
    width = min(slot * 0.8, WIDEST_COLUMN)
    blocks = []
    for index, (label, stack) in enumerate(zip(labels, stacks, strict=True)):
        left, top = (index + 0.5) * slot - width / 2, 100.0
        for each, value in zip(series, stack, strict=True):
            if value:
                top -= (height := 100 * value / highest)
                box = {"x": left, "y": top, "width": width, "height": height}
                place = {name: f"{share:.2f}%" for name, share in box.items()}
                blocks.append({**place, "when": label, "series": each, "value": value})
    return {
        "title": title,
        "series": series,
        "highest": highest,
        "blocks": blocks,
        "labels": labels,
        "figures": [(label, stack) for label, stack in zip(labels, stacks, strict=True) if any(stack)],
    }
