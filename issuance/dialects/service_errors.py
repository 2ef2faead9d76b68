"""The last step of every reader of service invoices: a draft, or all that is wrong in the caller's words."""

import re
from collections.abc import Callable

from issuance.dialects.errors import FieldError, InvalidInput
from issuance.layouts.drafts import Issuer, Tree
from issuance.layouts.nfse import AgreementCheck, ServiceDraft, assume_active, prepare
from issuance.layouts.problems import LayoutError, Path, Problem

MAX_ERRORS = 100
# The writer's messages about a choice name the other tags.
_ALTERNATIVES = re.compile(r"(?<=em seu lugar, )[\w, ]+|(?<=junto com )\w+")

Namer = Callable[[Path], str | None]


def require_object(body: object) -> None:
    if not isinstance(body, dict):
        raise InvalidInput([FieldError(None, "format", "O corpo da requisição deve ser um objeto JSON")])


def printable(name: object) -> str:
    """A caller's key, fit to be stored and echoed."""
    return "".join(character if character.isprintable() else "?" for character in str(name)[:200])


def draft_of(
    tree: Tree, errors: list[FieldError], name_of: Namer, issuer: Issuer, agreement_active: AgreementCheck
) -> ServiceDraft:
    """`errors` are those that the reader found by itself. Raises InvalidInput."""
    errors = errors[:MAX_ERRORS]
    try:
        draft = prepare(tree, issuer, agreement_active=assume_active if errors else agreement_active)
    except LayoutError as failure:
        for error in (translate_problem(problem, name_of) for problem in failure.problems[:MAX_ERRORS]):
            # A value that was refused is then missing, which is no news.
            if not any(f"{error.field}.".startswith(f"{told.field}.") for told in errors):
                errors.append(error)
    if errors:
        raise InvalidInput(errors[:MAX_ERRORS])
    return draft


def translate_problem(problem: Problem, name_of: Namer) -> FieldError:
    name = name_of(problem.path) or "/".join(map(str, problem.path))

    def rename(match: re.Match[str]) -> str:
        others = (name_of((*problem.path[:-1], tag)) for tag in match[0].split(", "))
        return ", ".join({other.rpartition(".")[2]: None for other in others if other and other != name})

    message = _ALTERNATIVES.sub(rename, problem.message).removesuffix(" (ou, em seu lugar, )")
    return FieldError(printable(name), problem.code, message)
