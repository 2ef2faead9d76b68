"""Every described route. An app describes its own in `dialects/<dialect>/openapi`, as `TOPICS`."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module

from django.conf import settings

from issuance.dialects.openapi.operations import Api, Operation, Topic


def api(dialect: str) -> Api:
    return import_module(f"issuance.dialects.{dialect}.openapi").API


@cache
def topics(dialect: str) -> list[Topic]:
    modules = (import_module(f"{app}.dialects.{dialect}.openapi") for app in settings.API_APPS)
    return [topic for module in modules for topic in module.TOPICS]


def operations(dialect: str) -> Iterator[Operation]:
    for topic in topics(dialect):
        yield from topic.operations


def operations_at(dialect: str, path: str) -> list[Operation]:
    """Those of the route that serves a concrete path. A fixed name prevails over a placeholder."""
    matching = [each for each in operations(dialect) if each.pattern.fullmatch(path.removesuffix("/"))]
    best = min(matching, key=lambda each: (len(each.placeholders), -len(each.path)), default=None)
    return [each for each in matching if best and each.path == best.path]
