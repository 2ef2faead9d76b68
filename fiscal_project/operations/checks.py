"""What `serve` checks at each start, and `check --deploy` on request."""

import logging
import ssl
from typing import Any

from django.conf import settings
from django.core import checks

from accounts.outbox.mail import is_address
from issuance.authority.pools import CIPHERS

logger = logging.getLogger(__name__)


def warn_without_dhe() -> None:
    """Not a system check: it is about this machine, and matters only to companies in one state."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_ciphers(CIPHERS)
    if not any(cipher["name"].startswith("DHE-RSA-") for cipher in context.get_ciphers()):
        logger.warning(
            "%s was built without DHE ciphers, so it cannot reach SEFAZ Goiás in production.",
            ssl.OPENSSL_VERSION,
        )


def alarm_addresses_are_valid(**_: Any) -> list[checks.CheckMessage]:
    return [
        checks.Error(f"ALARM_EMAILS has {address!r}, which is not an e-mail address.", id="carimbo.E001")
        for address in settings.ALARM_EMAILS
        if not is_address(address)
    ]


def the_proxy_is_named(**_: Any) -> list[checks.CheckMessage]:
    if settings.TRUSTED_PROXIES:
        return []
    text = "TRUSTED_PROXIES is empty, so all clients behind a proxy share one allowance of sign-in tries."
    return [checks.Warning(text, hint="Set it to the reverse proxy's address.", id="carimbo.W002")]
