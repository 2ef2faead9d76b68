"""Every route that the resolver knows, as a path with blanks."""

import re
from dataclasses import dataclass

from django.urls import URLPattern, URLResolver, get_resolver, resolve
from django.utils.regex_helper import normalize

LATER_ALTERNATIVES = re.compile(r"\|(?:[^()]|\([^()]*\))*(?=\))")
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
BLANK = re.compile(r"\{\w+\}")


@dataclass
class Route:
    template: str  # /nfe/{id}/xml
    pattern: URLPattern

    @property
    def has_blanks(self):
        return "{" in self.template

    @property
    def is_unserved(self):
        view = getattr(self.pattern.callback, "view_class", self.pattern.callback)
        return view.__name__.startswith(("Unserved", "not_found"))

    @property
    def methods(self):
        view = getattr(self.pattern.callback, "view_class", None)
        return [name for name in METHODS if hasattr(view, name.lower())] or ["GET", "POST"]

    def serves(self, path):
        return resolve(path).func is self.pattern.callback

    def fill(self, ids):
        """`ids` has a value for each blank, under the template up to there."""
        return BLANK.sub(lambda blank: str(ids[self.template[: blank.end()]]), self.template)


def every_route(patterns=None, prefix="/"):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        regex = each.pattern.regex.pattern
        # `normalize` gives up on a choice, such as (?:a|b).
        text, names = normalize(LATER_ALTERNATIVES.sub("", regex))[0]
        template = prefix + text % {name: f"{{{name}}}" for name in names}
        if not isinstance(each, URLResolver):
            yield Route(template, each)
        elif each.namespace != "admin":  # tests/console/test_access.py walks its routes
            yield from every_route(each.url_patterns, template)
