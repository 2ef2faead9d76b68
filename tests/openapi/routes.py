"""The project's routes, as the resolver lists them."""

from django.urls import URLResolver, get_resolver

from issuance.dialects.views import DialectView

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


def all_routes(patterns=None, above=()):
    """(the patterns from the root down, the view function)"""
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(entry, URLResolver):
            yield from all_routes(entry.url_patterns, (*above, entry.pattern))
        else:
            yield (*above, entry.pattern), entry.callback


def served_methods(view):
    """Of a dialect's view. Those that only say that a route is not served have none."""
    owner = getattr(view, "view_class", type)
    return [name for name in METHODS if issubclass(owner, DialectView) and hasattr(owner, name.lower())]
