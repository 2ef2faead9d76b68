"""Addresses that are secrets: a webhook's URL, a file's path, an invitation's link."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

MASK = "***"
URL = re.compile(r"\b([a-z][a-z0-9+]{1,11}://)(?:[^\s/?#]*@)?([^\s/?#]*)(\S*)", re.IGNORECASE)
SECRET_PATH = re.compile(r"(/arquivos(?:_development)?|/conta/convite|/conta/senha/\d+)/[^\s/]+")


def host_only(url: str) -> str:
    """A webhook's URL often carries a password or a token."""
    with suppress(ValueError):
        if (parts := urlsplit(url)).hostname:
            return f"{parts.scheme}://{parts.hostname}/{MASK}"
    return MASK


def without_secrets(text: str) -> str:
    """Of a URL, only the scheme and the host are left."""
    if "/" not in text:
        return text
    text = URL.sub(lambda url: f"{url[1]}{url[2]}{f'/{MASK}' if url[3] else ''}", text)
    return SECRET_PATH.sub(rf"\1/{MASK}", text)
