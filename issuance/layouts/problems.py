"""What is wrong with a layout tree, located by official tag names."""

from dataclasses import dataclass
from typing import Literal

# Tag names from below the signed element, with zero-based indexes: ("det", 0, "prod", "NCM").
Path = tuple[str | int, ...]
ProblemCode = Literal["required", "unknown", "format", "conflict", "rule"]
MOST_PROBLEMS = 200  # a body can hold a million, and nobody reads past these


@dataclass(frozen=True)
class Problem:
    path: Path
    code: ProblemCode
    message: str  # a Portuguese predicate, to follow the field's name: "é obrigatório"


class LayoutError(Exception):
    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("; ".join(f"{'.'.join(map(str, p.path))} {p.message}" for p in problems))
        self.problems = problems
