"""One HTTPS exchange under a company's certificate: sent at most once, and honest about whether it left."""

import ssl
import time
from dataclasses import dataclass
from http.client import HTTPException

from urllib3.exceptions import HTTPError

from issuance.authority.answers import Answer, Verdict
from issuance.authority.pools import pool_for
from issuance.authority.roots import Trust
from issuance.authority.signing import Signer
from issuance.authority.sockets import Exchange, current_exchange

__all__ = ["Connection", "Reply", "Trust"]

MAX_RESPONSE_BYTES = 32 * 1024 * 1024  # above a page of 50 documents of the largest size allowed

# Alerts that a server sends only during a handshake, about the client's certificate.
_CERTIFICATE_ALERTS = (
    "ALERT_HANDSHAKE_FAILURE",
    "ALERT_BAD_CERTIFICATE",
    "ALERT_UNSUPPORTED_CERTIFICATE",
    "ALERT_CERTIFICATE_REVOKED",
    "ALERT_CERTIFICATE_EXPIRED",
    "ALERT_CERTIFICATE_UNKNOWN",
    "ALERT_UNKNOWN_CA",
    "ALERT_ACCESS_DENIED",
    "ALERT_DECRYPT_ERROR",
)


@dataclass(frozen=True)
class Reply:
    """A complete HTTP response."""

    status: int
    body: bytes

    def unreadable(self) -> Answer:
        """The answer when the body holds no verdict."""
        if self.status == 403:
            verdict, message = Verdict.CERTIFICATE, "O autorizador recusou o certificado digital"
        else:
            verdict, message = Verdict.UNKNOWN, "O autorizador deu uma resposta ilegível ou inconclusiva"
        return Answer(verdict, "", f"{message} (HTTP {self.status}).", self.body, self.status)


@dataclass(frozen=True)
class Connection:
    """Cheap to make: the sockets are in a pool shared by all that have this certificate and trust."""

    signer: Signer
    trust: Trust
    timeout: float  # seconds for one whole exchange, from name resolution to the last byte

    def request(
        self, method: str, url: str, headers: dict[str, str], body: bytes | None = None
    ) -> Reply | Answer:
        """The reply, or an answer that says why there is none."""
        if not url.startswith("https://"):
            return Answer(Verdict.UNSENT, message=f"O endereço do autorizador não usa HTTPS: {url}")
        exchange = Exchange(time.monotonic() + self.timeout)
        token = current_exchange.set(exchange)
        try:
            response = pool_for(self.signer, self.trust).urlopen(
                method,
                url,
                body=body,
                headers=headers,
                timeout=exchange.seconds_left(),
                retries=False,
                redirect=False,
                preload_content=False,
                decode_content=False,
            )
            content = bytearray()
            for chunk in response.stream(64 * 1024, decode_content=False):
                content += chunk
                if len(content) > MAX_RESPONSE_BYTES:
                    response.close()
                    message = "A resposta do autorizador excede o tamanho máximo."
                    return Answer(Verdict.UNKNOWN, message=message, http_status=response.status)
            return Reply(response.status, bytes(content))
        except (HTTPError, HTTPException, OSError, ValueError) as error:
            return _failure(exchange, error)
        finally:
            current_exchange.reset(token)


def _failure(exchange: Exchange, error: Exception) -> Answer:
    tls = exchange.tls_failure
    reason = getattr(tls, "reason", None) or ""
    # Before a cipher is agreed no certificate has been shown, so the same alert has another cause.
    if exchange.cipher_agreed and reason.endswith(_CERTIFICATE_ALERTS):
        return Answer(Verdict.CERTIFICATE, message=f"O autorizador recusou o certificado digital ({reason}).")
    cause = "tempo esgotado" if time.monotonic() >= exchange.deadline else reason or _root_cause(error)
    if exchange.written:
        return Answer(Verdict.UNKNOWN, message=f"O pedido foi enviado, mas a resposta não chegou ({cause}).")
    if isinstance(tls, ssl.SSLCertVerificationError):
        message = f"O certificado do servidor do autorizador não é confiável ({tls.verify_message})."
        return Answer(Verdict.UNSENT, message=message)
    if reason.endswith("ALERT_HANDSHAKE_FAILURE"):
        cause = "não há cifra TLS em comum; Goiás exige um OpenSSL com DHE"
    return Answer(Verdict.UNSENT, message=f"Não foi possível conectar ao autorizador ({cause}).")


def _root_cause(error: BaseException) -> str:
    while inner := error.__cause__ or next((arg for arg in error.args if isinstance(arg, Exception)), None):
        error = inner
    # Other errors quote whatever bytes the server sent.
    return str(error) if isinstance(error, OSError) else type(error).__name__
