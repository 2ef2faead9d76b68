"""An answer's JSON as a page shows it: without stored secrets, and with links to what it names."""

import json
import re
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from accounts.requests import MASK
from issuance.dialects.openapi.catalogue import operations_at

# What Focus's routes answer again and the clients' pages never do: tokens, CSCs, and a hook's header.
_STORED_SECRET = re.compile(r"(token|csc_nfce)_(producao|homologacao)|authorization")
_PASSWORD_IN_URL = re.compile(r"(?<=://)[^/?#]*@")
_JSON_STRING = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")')


def masked(value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: masked(inner, key) for key, inner in value.items()}
    if isinstance(value, list):
        return [masked(inner) for inner in value]
    if value and _STORED_SECRET.fullmatch(name):
        return MASK
    return (
        _PASSWORD_IN_URL.sub(f"{MASK}@", value, count=1)
        if name == "url" and isinstance(value, str)
        else value
    )


def with_links(data: Any, paths_by_id: dict[Any, str], dialect: str, request: HttpRequest) -> SafeString:
    own_hosts = (settings.PUBLIC_URL, f"{request.scheme}://{request.get_host()}")

    def target(text: str) -> str | None:
        path = next((text.removeprefix(host) for host in own_hosts if text.startswith(f"{host}/")), text)
        served = path.startswith("/") and operations_at(dialect, path.partition("?")[0])
        return path if served else paths_by_id.get(text)

    pieces = _JSON_STRING.split(json.dumps(data, indent=2, ensure_ascii=False))
    return mark_safe(
        "".join(
            format_html('"<a href="{}">{}</a>"', link, piece[1:-1])
            if index % 2 and (link := target(json.loads(piece)))
            else escape(piece)
            for index, piece in enumerate(pieces)
        )
    )
