"""Single values of a request, refused in Focus's words."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from issuance.dialects.focus.errors import FocusError, bad_request
from issuance.layouts.problems import LayoutError


def missing(name: str) -> FocusError:
    return bad_request(f'Parâmetro "{name}" não informado')


def text(given: Mapping[str, Any], name: str, longest: int) -> str:
    """A justification or a correction: the authorities want at least 15 characters."""
    value = given.get(name)
    if value in (None, ""):
        raise missing(name)
    if not isinstance(value, str) or not 15 <= len(" ".join(value.split())) <= longest:
        raise bad_request(f'Parâmetro "{name}" deve ter entre 15 e {longest} caracteres')
    return " ".join(value.split())


def optional_number(given: Mapping[str, Any], name: str, digits: int = 9) -> int | None:
    value = given.get(name)
    if value in (None, ""):
        return None
    found = re.fullmatch(rf"0*([0-9]{{1,{digits}}})", str(value).strip())
    if found is None:
        raise bad_request(f'Parâmetro "{name}" deve ser um número inteiro de até {digits} dígitos')
    return int(found[1])


def number(given: Mapping[str, Any], name: str, digits: int = 9) -> int:
    value = optional_number(given, name, digits)
    if value is None:
        raise missing(name)
    return value


@contextmanager
def named(**names: str) -> Iterator[None]:
    """Tells a layout's complaint about one of these tags under the parameter's name."""
    try:
        yield
    except LayoutError as error:
        problem = error.problems[0]
        if not problem.path or problem.path[-1] not in names:
            raise
        raise bad_request(f'Parâmetro "{names[str(problem.path[-1])]}" {problem.message}') from None
