"""FTP, plain or over TLS, in passive mode."""

import ftplib
import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from dfe_sync.models.sources import Source
from dfe_sync.sources.network import TOO_MUCH, Line, Misconfigured, Outage, tls_context
from dfe_sync.sources.readers import FileUnavailable
from dfe_sync.sources.services.folders import CROWDED, MOST_NAMES, FolderReader, Listed, as_sent, as_shown
from dfe_sync.sources.unpacking import LARGEST_FILE

MOST_REPLY_BYTES = 8 * 2**20
# For servers without MLSD, such as vsftpd and IIS.
UNIX_LINE = re.compile(
    r"(?P<type>\S)\S{9,10} .*? (?P<size>\d{1,18}) +(?P<changed>\S+ +\d\d? +(\d\d?:\d\d|\d{4})) (?P<name>.+)"
)
DOS_LINE = re.compile(
    r"(?P<changed>[\d-]{8,10} +\d\d:\d\d\w*) +(<(?P<type>D)IR> +|(?P<size>\d{1,18}) )(?P<name>.+)"
)


@contextmanager
def connect(source: Source, line: Line) -> Iterator[FtpReader]:
    try:
        with line.open(*source.address) as sock, closing(_Client(source, line)) as client:
            client.begin(sock)
            yield FtpReader(client)
            with suppress(*ftplib.all_errors):
                client.putcmd("QUIT")
    except ftplib.Error as error:
        raise Outage(_answered(error)) from error


def _answered(error: Exception) -> str:
    # Only what looks like FTP is repeated: the port may belong to another service.
    known = isinstance(error, ftplib.error_perm | ftplib.error_temp)
    return (
        f"O servidor respondeu: {as_shown(str(error))[:200]}" if known else "O servidor não respondeu em FTP."
    )


@contextmanager
def _refusal_means(kind: type[Exception], sentence: str = "") -> Iterator[None]:
    try:
        yield
    except ftplib.error_perm as error:
        raise kind(f"{sentence} {_answered(error)}".strip()) from None


class _Client(ftplib.FTP):
    def __init__(self, source: Source, line: Line) -> None:
        super().__init__(encoding="latin-1")
        self.source, self.line = source, line
        self.reply_bytes = 0

    def begin(self, sock: socket.socket) -> None:
        source = self.source
        self.af, self.peer = sock.family, sock.getpeername()[0]
        self._use(self._secured(sock) if source.security == Source.Security.TLS else sock)
        self.getresp()
        if source.security == Source.Security.STARTTLS:
            with _refusal_means(Misconfigured, "O servidor não oferece TLS."):
                self.voidcmd("AUTH TLS")
            self._use(self._secured(sock))
        with _refusal_means(Misconfigured, "O usuário ou a senha foram recusados."):
            self.login(as_sent(source.username), as_sent(source.password))
        if source.security != Source.Security.NONE:
            self.voidcmd("PBSZ 0")
            self.voidcmd("PROT P")
        with suppress(ftplib.error_perm):
            self.sendcmd("OPTS UTF8 ON")
        self.voidcmd("TYPE I")
        if source.folder:
            with _refusal_means(Misconfigured, "A pasta não foi encontrada."):
                self.cwd(as_sent(source.folder))

    def getline(self) -> str:
        line = super().getline()
        self.reply_bytes += len(line) + 1
        if self.reply_bytes > MOST_REPLY_BYTES:
            raise Outage(TOO_MUCH)
        return line

    def transfer(self, command: str) -> bytes:
        # The address in the answer is ignored: behind NAT it is wrong, and it could name any host.
        _, port = self.makepasv()
        with self.line.open(self.peer, port) as plain:
            if self.sendcmd(command).startswith("2"):  # some servers send one ahead of the 150
                self.getresp()
            # Most servers insist that the data connection resume the control connection's session.
            sock = self._secured(plain, self.sock.session) if isinstance(self.sock, ssl.SSLSocket) else plain
            with sock, sock.makefile("rb") as stream:
                content = stream.read(LARGEST_FILE + 1)
                if len(content) > LARGEST_FILE:
                    raise Outage(TOO_MUCH)
                if isinstance(sock, ssl.SSLSocket):
                    with suppress(OSError):
                        sock.unwrap()
        self.voidresp()
        return content

    def _secured(self, sock: socket.socket, session: ssl.SSLSession | None = None) -> ssl.SSLSocket:
        return tls_context().wrap_socket(sock, server_hostname=self.source.host, session=session)

    def _use(self, sock: socket.socket) -> None:
        if self.file:
            self.file.close()
        self.sock, self.file = sock, sock.makefile("r", encoding=self.encoding)


class FtpReader(FolderReader):
    def __init__(self, client: _Client) -> None:
        self.client, self.root = client, client.pwd()
        self.has_mlsd = True

    def listing(self, path: str) -> list[Listed]:
        with _refusal_means(FileUnavailable):
            self.client.cwd(path)  # LIST would take a path's brackets and stars for a pattern
            if self.has_mlsd:
                try:
                    return [each for line in self._lines("MLSD") if (each := from_mlsd(line))]
                except ftplib.error_perm as error:
                    self.has_mlsd = str(error)[:3] not in ("500", "502", "504")
            return [each for line in self._lines("LIST") if (each := from_list(line))]

    def download(self, path: str) -> bytes:
        with _refusal_means(FileUnavailable):
            return self.client.transfer(f"RETR {path}")

    def _lines(self, command: str) -> list[str]:
        content = self.client.transfer(command)
        if content.count(b"\n") > MOST_NAMES:
            raise Misconfigured(CROWDED)
        return [line.decode("latin-1") for line in content.splitlines() if line]


def from_mlsd(line: str) -> Listed | None:
    text, _, name = line.partition(" ")
    facts = dict(fact.partition("=")[::2] for fact in text.lower().split(";"))
    size = facts.get("size", "")[:18]
    if facts.get("type") not in ("file", "dir"):
        return None
    return Listed(name, facts["type"] == "dir", int(size) if size.isdecimal() else 0, facts.get("modify", ""))


def from_list(line: str) -> Listed | None:
    found = UNIX_LINE.fullmatch(line[:1000]) or DOS_LINE.fullmatch(line[:1000])
    if found is None:
        if line.lower().startswith("total"):
            return None
        raise Misconfigured("O servidor lista as pastas em um formato desconhecido.")
    if found["type"] not in (None, "-", "d", "D"):
        return None
    return Listed(found["name"], found["type"] in ("d", "D"), int(found["size"] or 0), found["changed"])
