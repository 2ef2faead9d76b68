"""A Focus body as a draft, or every bad field under the caller's name for it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from issuance.dialects.errors import FieldError, InvalidInput
from issuance.dialects.focus.notes.defaults import complete
from issuance.dialects.focus.notes.placing import place
from issuance.dialects.focus.notes.table import name_of
from issuance.dialects.service_errors import require_object, translate_problem
from issuance.layouts import nfe
from issuance.layouts.drafts import Draft, Issuer, Kind, Tree
from issuance.layouts.problems import LayoutError, Problem

# Supplied from other fields, and so missing only because those are.
_DERIVED = {"vProd", "uTrib", "qTrib", "vUnTrib", "cMun", "dCompet"}


def read_note(body: dict[str, Any], kind: Kind, issuer: Issuer, *, offline: bool = False) -> Draft:
    """Raises InvalidInput. `offline` is for a receipt that the till has already printed."""

    def prepare(tree: Tree, supplement: Tree) -> Draft:
        return nfe.prepare(tree, kind, issuer, supplement=supplement)

    return _read(body, kind, issuer, offline, prepare)


def read_correction(body: dict[str, Any], xml: bytes, source: bytes, issuer: Issuer) -> Draft:
    """New content for the rejected offline NFC-e in `xml`. Raises InvalidInput."""
    return _read(body, Kind.NFCE, issuer, False, lambda tree, _: nfe.correct(xml, source, tree, issuer))


def read_tree(body: dict[str, Any], kind: Kind, issuer: Issuer, *, offline: bool = False) -> Tree:
    """The content of infNFe, once it is known to make a good note. Raises InvalidInput."""

    def check(tree: Tree, supplement: Tree) -> Tree:
        nfe.prepare(tree, kind, issuer, supplement=supplement)
        return tree

    return _read(body, kind, issuer, offline, check)


def _read[T](
    body: dict[str, Any], kind: Kind, issuer: Issuer, offline: bool, use: Callable[[Tree, Tree], T]
) -> T:
    require_object(body)
    tree, errors = place(body)
    supplement = tree.pop("infNFeSupl", {})
    problems = complete(tree, kind, issuer, offline=offline)
    try:
        result = use(tree, supplement)
    except LayoutError as error:
        raise InvalidInput(_named(problems + error.problems, errors, body)) from error
    if errors or problems:
        raise InvalidInput(_named(problems, errors, body))
    return result


def _is_consequence(problem: Problem) -> bool:
    if problem.path in (("ide", "dhCont"), ("ide", "xJust")):  # which no Focus field fills
        return True
    return problem.code == "required" and problem.path[-1] in _DERIVED


def _named(problems: list[Problem], earlier: list[FieldError], body: dict[str, Any]) -> list[FieldError]:
    """One error for each field, the first found."""
    causes = [problem for problem in problems if not _is_consequence(problem)]
    name = partial(name_of, body=body)
    errors: dict[str, FieldError] = {}
    for error in earlier + [
        translate_problem(problem, name) if problem.path else FieldError(None, problem.code, problem.message)
        for problem in (causes if causes or earlier else problems)
    ]:
        errors.setdefault(error.field or error.message, error)
    return list(errors.values())
