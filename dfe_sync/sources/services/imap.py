"""An IMAP mailbox, opened with EXAMINE and read with BODY.PEEK, so that not even a flag changes."""

import imaplib
import re
import socket
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from imap_tools.utils import encode_folder

from dfe_sync.models.sources import Source
from dfe_sync.sources.network import TOO_MUCH, Line, Misconfigured, Outage, tls_context
from dfe_sync.sources.readers import Item, Reader
from dfe_sync.sources.unpacking import LARGEST_FILE

PAGE = 1000
# Exchange only estimates the sizes that it lists.
MOST_ANSWER_BYTES = 2 * LARGEST_FILE


@contextmanager
def connect(source: Source, line: Line) -> Iterator[ImapReader]:
    try:
        with line.open(*source.address) as sock:
            client = _Client(source, sock)
            try:
                client.sign_in()
                yield ImapReader(client, source.folder or "INBOX")
                with suppress(OSError, imaplib.IMAP4.error):
                    client.logout()
            finally:
                with suppress(OSError):
                    client.shutdown()
    except (imaplib.IMAP4.error, UnicodeDecodeError) as error:
        raise Outage("O servidor não respondeu em IMAP, ou a conexão caiu.") from error


class _Client(imaplib.IMAP4):
    def __init__(self, source: Source, sock: socket.socket) -> None:
        self.source, self.guarded, self.answer_bytes = source, sock, 0
        super().__init__(source.host)

    def _create_socket(self, timeout: float | None) -> socket.socket:
        if self.source.security == Source.Security.TLS:
            return tls_context().wrap_socket(self.guarded, server_hostname=self.host)
        return self.guarded

    def sign_in(self) -> None:
        user, password = self.source.username, self.source.password
        if self.source.security == Source.Security.STARTTLS:
            if "STARTTLS" not in self.capabilities:
                raise Misconfigured("O servidor não oferece STARTTLS.")
            self.starttls(tls_context())
        try:
            if "AUTH=PLAIN" in self.capabilities:  # LOGIN carries only ASCII
                self.authenticate("PLAIN", lambda _: f"\0{user}\0{password}".encode())
            else:
                self.login(self._quote(user), password)
        except self.abort:
            raise
        except (self.error, UnicodeEncodeError) as error:
            if "[UNAVAILABLE]" in str(error):
                raise Outage("O servidor está temporariamente indisponível.") from None
            raise Misconfigured("O usuário ou a senha foram recusados.") from None

    def send(self, data: Any) -> None:
        self.answer_bytes = 0
        super().send(data)

    def read(self, size: int) -> bytes:
        self._count(size)
        return super().read(size)

    def readline(self) -> bytes:
        line = super().readline()
        self._count(len(line) + 100)  # what keeping it costs
        return line

    def _count(self, size: int) -> None:
        self.answer_bytes += size
        if self.answer_bytes > MOST_ANSWER_BYTES:
            raise Outage(TOO_MUCH)


class ImapReader(Reader):
    """Its cursor is [UIDVALIDITY, UID]. Under another UIDVALIDITY the UIDs mean nothing, so it starts over."""

    revisits = False

    def __init__(self, client: _Client, folder: str) -> None:
        self.client = client
        status, counts = client.select(encode_folder(folder), readonly=True)  # type: ignore[arg-type]
        if status != "OK":
            raise Misconfigured("A pasta não foi encontrada na caixa de e-mail.")
        self.count = _number(counts[-1])
        self.validity = _number(client.response("UIDVALIDITY")[1][-1])

    def items(self, after: list[Any]) -> Iterator[Item]:
        last = after[1] if after and after[0] == self.validity else 0
        while True:
            # A search would list every later message at each turn. Numbers shift only at a UID command,
            # so a page is found and listed with none in between.
            self._refresh_count()
            numbers = range(1, self.count + 1)
            start = 0 if last == 0 else bisect_right(numbers, last, key=lambda n: self._listed(n, n)[0][0])
            if start == self.count:
                return
            for uid, size in self._listed(start + 1, min(start + PAGE, self.count)):
                last = uid
                yield Item([self.validity, uid], f"{uid}.eml", size)

    def fetch(self, item: Item) -> bytes:
        _, parts = self.client.uid("FETCH", str(item.position[1]), "(BODY.PEEK[])")
        for part in parts:
            if isinstance(part, tuple):
                return bytes(part[1])
        # If it was deleted meanwhile, the next turn will not list it.
        raise Outage(f"O servidor não entregou a mensagem {item.position[1]}.")

    def _refresh_count(self) -> None:
        """Messages that arrive meanwhile wait for the next pass."""
        self.count = max(self.count - sum(1 for each in self.client.response("EXPUNGE")[1] if each), 0)

    def _listed(self, first: int, last: int) -> list[tuple[int, int]]:
        """The UID and size of the messages with these numbers."""
        found = {}
        for line in self.client.fetch(f"{first}:{last}", "(UID RFC822.SIZE)")[1]:
            text = line if isinstance(line, bytes) else b""
            uid, size = re.search(rb"UID (\d+)", text), re.search(rb"RFC822\.SIZE (\d+)", text)
            if uid and size:
                found[_number(uid[1])] = _number(size[1])
        if len(found) != last - first + 1:
            raise Outage("A caixa de e-mail mudou durante a leitura.")
        return sorted(found.items())


def _number(text: object) -> int:
    if not (isinstance(text, bytes) and text.isdigit() and len(text) < 19):
        raise imaplib.IMAP4.error
    return int(text)
