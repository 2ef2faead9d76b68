"""What a dialect's `openapi` module says of each of its routes."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import quote

from django.utils.functional import Promise

from accounts.models import Profile
from issuance.dialects.openapi.schemas import Schema

PLACEHOLDER = re.compile(r"\{(\w+)}")
Json = dict[str, Any]
Words = str | Promise  # translated when shown
# By media type; a bare schema is JSON.
Content = Schema | tuple[Schema | str, ...] | None
XML, PDF, ZIP = ("application/xml",), ("application/pdf",), ("application/zip",)
IMAGE = ("image/png", "image/jpeg")


@dataclass(frozen=True)
class Occasion:
    """What a sample is made for: the chosen company, and what the route's GET has just answered."""

    profile: Profile
    shown: Json = field(default_factory=dict)


Sample = Json | Callable[[Occasion], Json]


def as_shown(*names: str) -> Sample:
    """An edit starts from the present values, so that sending it untouched changes nothing."""
    return lambda occasion: {
        name: value for name, value in occasion.shown.items() if name in names or not names
    }


@dataclass(frozen=True, eq=False)
class Operation:
    route: str  # "POST /v1/nfse"
    summary: Words
    # The answer of status 200, or each success by status. A tuple lists a file's media types.
    answer: Content | Mapping[int, Content]
    _: KW_ONLY
    refusals: tuple[int, ...] = ()  # besides those that the dialect's `usual_refusals` gives
    body: Schema | None = None  # as JSON
    form: Schema | None = None  # multipart if it has a file
    upload: tuple[str, ...] = ()  # the media types of a body that is a bare file
    query: Schema | None = None
    headers: Schema | None = None
    sample: Sample = field(default_factory=dict)  # a body or form that succeeds
    sample_query: Sample = field(default_factory=dict)
    opens: str = ""  # the path of what it answers or lists, with that answer's members as placeholders
    public: bool = False  # needs no credential
    notes: Words = ""

    @property
    def method(self) -> str:
        return self.route.partition(" ")[0]

    @property
    def path(self) -> str:
        return self.route.partition(" ")[2]

    @property
    def placeholders(self) -> list[str]:
        return PLACEHOLDER.findall(self.path)

    @property
    def answers(self) -> Mapping[int, Content]:
        by_status = isinstance(self.answer, Mapping) and isinstance(next(iter(self.answer)), int)
        return self.answer if by_status else {200: self.answer}  # type: ignore[return-value, dict-item]

    @property
    def takes_content(self) -> bool:
        return bool(self.body or self.form or self.upload)

    @property
    def multipart(self) -> bool:
        return any(
            each.get("format") == "binary" for each in (self.form or {}).get("properties", {}).values()
        )

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Matches its concrete paths, with a group for each placeholder."""
        parts = PLACEHOLDER.split(self.path)
        return re.compile(
            "".join(
                f"(?P<{part}>[^/]+)" if index % 2 else re.escape(part) for index, part in enumerate(parts)
            )
        )

    def values_in(self, path: str) -> Json:
        """What a concrete path gives for the placeholders, less any that it leaves unfilled."""
        found = self.pattern.match(path)
        return {
            name: value for name, value in (found.groupdict() if found else {}).items() if "{" not in value
        }

    def opened(self, path: str, query: Json, answer: Any) -> dict[Any, str]:
        """The address of each thing that a successful answer gives or lists, by its id."""
        entries: Any = [answer]
        if self.method == "GET":
            entries = answer.get("dados", answer.get("data", [])) if isinstance(answer, dict) else answer
        names, addresses = PLACEHOLDER.findall(self.opens), {}
        for entry in entries if names else ():
            values = query | self.values_in(path) | entry
            if all(values.get(name) for name in names):
                own_id = values[PLACEHOLDER.findall(self.opens.partition("?")[0])[-1]]
                addresses[own_id] = self.opens.format(
                    **{name: quote(str(values[name]), safe="") for name in names}
                )
        return addresses


def made(sample: Sample, occasion: Occasion) -> Json:
    return sample(occasion) if callable(sample) else sample


@dataclass(frozen=True)
class Topic:
    title: Words
    operations: Sequence[Operation]


@dataclass(frozen=True)
class Api:
    title: Words
    about: Words
    security: dict[str, Json]  # OpenAPI's schemes; any one is enough
    usual_refusals: Callable[[Operation], set[int]]
    error: Callable[[Operation, int], Content]
