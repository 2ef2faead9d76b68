"""SFTP. The server's key is pinned on first use, and checked before any credential is sent."""

import io
import logging
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import paramiko
from paramiko.sftp import CMD_CLOSE, CMD_OPENDIR, CMD_READDIR, CMD_REALPATH

from accounts.database import release_connection
from dfe_sync.models.sources import Source
from dfe_sync.sources.network import TOO_MUCH, Line, Misconfigured, Outage
from dfe_sync.sources.readers import FileUnavailable
from dfe_sync.sources.services.folders import CROWDED, MOST_NAMES, FolderReader, Listed
from dfe_sync.sources.unpacking import LARGEST_FILE

BLOCK = 32768

# It logs a traceback for each failure that it also raises.
logging.getLogger("paramiko.transport").setLevel(logging.CRITICAL)


@contextmanager
def connect(source: Source, line: Line) -> Iterator[SftpReader]:
    try:
        with line.open(*source.address) as sock, closing(paramiko.Transport(sock)) as transport:
            transport.start_client(timeout=line.timeout)
            _check_host_key(source, transport.get_remote_server_key().fingerprint)
            _sign_in(source, transport)
            channel = transport.open_session(timeout=line.timeout)
            channel.settimeout(line.timeout)
            channel.invoke_subsystem("sftp")
            yield SftpReader(paramiko.SFTPClient(channel), source.folder)
    except (paramiko.SSHException, paramiko.SFTPError) as error:
        raise Outage("O servidor não respondeu em SFTP, ou a conexão caiu.") from error


def load_key(text: str, passphrase: str) -> paramiko.PKey | None:
    for kind in (paramiko.Ed25519Key, paramiko.ECDSAKey, paramiko.RSAKey):
        with suppress(paramiko.SSHException, ValueError, TypeError, IndexError):
            return kind.from_private_key(io.StringIO(text), passphrase or None)
    return None


def _check_host_key(source: Source, seen: str) -> None:
    if not source.host_key:
        row = Source.objects.filter(pk=source.pk, host=source.host, port=source.port)
        row.filter(host_key="").update(host_key=seen)
        source.host_key = row.values_list("host_key", flat=True).first() or seen
        release_connection()
    if seen != source.host_key:
        raise Misconfigured(
            f"A chave do servidor mudou: era {source.host_key} e agora é {seen}. "
            "Confirme a troca com quem o administra e informe a nova chave na fonte."
        )


def _sign_in(source: Source, transport: paramiko.Transport) -> None:
    with suppress(paramiko.AuthenticationException):
        if key := load_key(source.private_key, source.password) if source.private_key else None:
            transport.auth_publickey(source.username, key)
        elif not source.private_key:
            transport.auth_password(source.username, source.password)
    if not transport.is_authenticated():
        raise Misconfigured("O usuário, a senha ou a chave privada foram recusados.")


class SftpReader(FolderReader):
    """Makes its own requests for names, since paramiko's fail on one that is not UTF-8."""

    def __init__(self, client: Any, folder: str) -> None:
        self.client = client
        try:
            with self._refusals():
                _, answer = client._request(CMD_REALPATH, folder or ".")
        except FileUnavailable:
            raise Misconfigured("A pasta não foi encontrada.") from None
        answer.get_int()
        self.root = answer.get_string().decode("latin-1")

    def listing(self, path: str) -> list[Listed]:
        found, count = [], 0
        with self._refusals():
            handle = self.client._request(CMD_OPENDIR, path.encode("latin-1"))[1].get_binary()
            for name, facts in self._names(handle):
                if (count := count + 1) > MOST_NAMES:
                    raise Misconfigured(CROWDED)
                mode = facts.st_mode or stat.S_IFREG
                if stat.S_ISDIR(mode) or stat.S_ISREG(mode):
                    found.append(Listed(name, stat.S_ISDIR(mode), facts.st_size or 0, str(facts.st_mtime)))
            self.client._request(CMD_CLOSE, handle)
        return found

    def download(self, path: str) -> bytes:
        with self._refusals(), self.client.open(path.encode("latin-1"), "rb") as file:
            content = bytearray(file.read(BLOCK))
            if len(content) == BLOCK:  # otherwise each further block would cost a round trip
                file.prefetch(min(file.stat().st_size or 0, LARGEST_FILE), max_concurrent_requests=64)
                while len(content) <= LARGEST_FILE and (block := file.read(BLOCK)):
                    content += block
        if len(content) > LARGEST_FILE:
            raise Outage(TOO_MUCH)
        return bytes(content)

    def _names(self, handle: bytes) -> Iterator[tuple[str, Any]]:
        with suppress(EOFError):  # the end of the listing; a lost connection is an SSHException
            while True:
                _, answer = self.client._request(CMD_READDIR, handle)
                for _ in range(answer.get_int()):
                    name, _long_name = answer.get_string().decode("latin-1"), answer.get_string()
                    yield name, paramiko.SFTPAttributes._from_msg(answer)  # type: ignore[attr-defined]

    @contextmanager
    def _refusals(self) -> Iterator[None]:
        """paramiko raises OSError both for the server's refusals and for a dead connection."""
        try:
            yield
        except OSError as error:
            if isinstance(error, TimeoutError) or self.client.sock.closed:
                raise
            raise FileUnavailable(f"O servidor respondeu: {str(error.strerror or error)[:200]}") from None
