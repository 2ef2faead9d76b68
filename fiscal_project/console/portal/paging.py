"""Pages of a list, without counting it."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

SIZE = 50


@dataclass
class Page:
    rows: list[Any]
    previous: int | None
    next: int | None


def page_of(request: HttpRequest, rows: QuerySet[Any]) -> Page:
    asked = request.GET.get("page", "")
    number = max(int(asked), 1) if asked.isdecimal() and len(asked) < 7 else 1
    found = list(rows[(number - 1) * SIZE : number * SIZE + 1])
    return Page(found[:SIZE], number - 1 or None, number + 1 if len(found) > SIZE else None)
