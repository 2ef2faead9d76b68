"""One JSON object a line, with no secret in it. Logging is configured before the apps load, so this needs none."""

import json
import logging
import re
import traceback
from datetime import UTC, datetime
from typing import Any

from django.conf import settings
from django.core.exceptions import DisallowedHost, FieldError, ImproperlyConfigured
from django.db import InterfaceError, OperationalError, ProgrammingError
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.views.debug import ExceptionReporter

from accounts.masking import MASK, without_secrets
from accounts.tracing import request_id, route_of, work

# These speak of the code or the machine. Any other message may quote a password or a row, and is left out.
TELLING = (
    AttributeError,
    DisallowedHost,
    FieldError,
    ImportError,
    ImproperlyConfigured,
    InterfaceError,
    NameError,
    OperationalError,
    OSError,
    ProgrammingError,
    TypeError,
)
LONGEST_MESSAGE = 4000
SHORTEST_SECRET = 6  # masking a shorter one would garble ordinary words
CREDENTIAL = re.compile(
    r"\b(?:Bearer|Basic) +\S+|\b(?:cb_test_|cb_live_|whsec_|eyJ|gAAAAA)[\w.+/=-]+"
    r"|(?<=\?)\S*=\S*|-----BEGIN [A-Z ]*PRIVATE KEY.*",
    re.DOTALL,
)


def scrubbed(text: str) -> str:
    csrts = [each.partition(":")[2] for states in settings.CSRT.values() for each in states.values()]
    mail_options = settings.MAILERS["default"].get("OPTIONS", {})
    passwords = [settings.DATABASES["default"].get("PASSWORD"), mail_options.get("password")]
    for secret in (
        settings.SECRET_KEY,
        *settings.ENCRYPTION_KEYS,
        settings.METRICS_TOKEN,
        *csrts,
        *passwords,
    ):
        if secret and len(secret := str(secret)) >= SHORTEST_SECRET:
            text = text.replace(secret, MASK)
    return CREDENTIAL.sub(MASK, without_secrets(text[: LONGEST_MESSAGE * 2]))[:LONGEST_MESSAGE]


def describe(error: BaseException | None) -> list[dict[str, Any]]:
    """The exception and its causes, each with where it passed and with no variable's value."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return [
        {
            "type": f"{type(each).__module__}.{type(each).__qualname__}",
            "message": scrubbed(str(each).partition("\n")[0]) if isinstance(each, TELLING) else None,
            "frames": [
                f"{at.filename}:{at.lineno} {at.name}" for at in traceback.extract_tb(each.__traceback__)
            ],
        }
        for each in chain
    ]


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        request = getattr(record, "request", None)
        # Django's own message has the path, and some paths are secrets.
        from_django = record.name == "django.request" and request is not None
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": "The request failed" if from_django else scrubbed(record.getMessage()),
            "request_id": request_id.get() or getattr(request, "META", {}).get("carimbo.request_id"),
            "work": work.get(),
            "method": getattr(request, "method", None),
            "route": request and route_of(request),
            "status": getattr(record, "status_code", None),
            "milliseconds": getattr(record, "milliseconds", None),
            "exception": record.exc_info and describe(record.exc_info[1]),
        }
        # In ASCII, so that no caller's text can end a line or drive a terminal.
        return json.dumps({name: value for name, value in entry.items() if value})


class PlainReporter(ExceptionReporter):
    """With DEBUG on, shows what the log shows. Django's page has the request, the settings and every variable."""

    def get_traceback_text(self) -> str:  # type: ignore[override]
        return json.dumps(describe(self.exc_value), indent=2)

    def get_traceback_html(self) -> SafeString:
        return format_html("<!doctype html><pre>{}</pre>", self.get_traceback_text())
