"""Bad input, with each field named as the caller wrote it."""

from dataclasses import dataclass

from issuance.layouts.problems import MOST_PROBLEMS, ProblemCode


@dataclass(frozen=True)
class FieldError:
    field: str | None
    code: ProblemCode
    message: str  # a Portuguese predicate, to follow the field's name; a whole sentence without a field


class InvalidInput(Exception):
    def __init__(self, errors: list[FieldError]) -> None:
        errors = errors[:MOST_PROBLEMS]
        super().__init__("; ".join(f"{error.field or ''} {error.message}".strip() for error in errors))
        self.errors = errors
