"""From a file as it was sent (XML, ZIP or mail, one inside another) to the XML in it."""

import email
import email.policy
import re
from collections.abc import Iterator
from email.message import EmailMessage
from functools import lru_cache
from typing import Any, NamedTuple

from issuance.authority.reading import MAX_DOCUMENT_BYTES
from issuance.engine.zips import MOST_ENTRIES, UnreadableZip, members_of

LARGEST_FILE = 64 * 2**20
MOST_EXPANDED_BYTES = 512 * 2**20
DEEPEST = 5
MOST_MAIL_PARTS = 1000
MOST_MAIL_LINES = LARGEST_FILE // 60  # base64 comes in lines of 76
LONGEST_HEADER = 2000

OPENED = {"xml", "zip", "eml", "txt", ""}
# They may well hold notes, so passing them over in silence would lose documents.
UNSUPPORTED = {"rar", "7z", "gz", "tgz", "tar", "bz2", "xz", "msg", "tnef"}
FISCAL_NAMESPACE = re.compile(
    rb"xmlns(:\w{1,20})?=.http://www\.(portalfiscal\.inf\.br|sped\.fazenda\.gov\.br)"
)


class Entry(NamedTuple):
    """An XML, or the reason why there is none."""

    name: str
    xml: bytes | None = None
    message: str = ""
    failed: bool = False


class PastLimit(Exception):
    pass


def failure(name: str, message: str) -> Entry:
    return Entry(name, message=message, failed=True)


def extension_of(name: str) -> str:
    found = re.search(r"\.([a-z0-9]*[a-z][a-z0-9]*)\s*\Z", name[-12:].lower())
    return found[1] if found else ""


def left_unopened(name: str, size: int) -> Entry | None:
    """The result of a file that is not worth downloading or expanding."""
    if extension_of(name) not in OPENED:
        return _not_xml(name)
    if size > LARGEST_FILE:
        return failure(name, f"O arquivo passa de {LARGEST_FILE // 2**20} MB. Divida-o.")
    return None


def _not_xml(name: str) -> Entry:
    if extension_of(name) in UNSUPPORTED or name.lower().endswith("winmail.dat"):
        return failure(name, "Este formato não é aberto. Envie os XML soltos ou em um ZIP.")
    return Entry(name, message="Não é XML nem ZIP.")


def unpack(name: str, content: bytes) -> Iterator[Entry]:
    """At least one entry, and the same ones each time."""
    try:
        yield from _Unpacking().entries(name, content, 0)
    except PastLimit:
        limits = f"{MOST_ENTRIES} arquivos ou {MOST_EXPANDED_BYTES // 2**20} MB"
        yield failure(name, f"Descompactado, passa de {limits}: o restante não foi lido. Divida-o.")


class _Unpacking:
    """The limits hold for a file as a whole, however it is nested."""

    def __init__(self) -> None:
        self.count = self.size = 0

    def spend(self, count: int, size: int) -> None:
        self.count += count
        self.size += size
        if self.count > MOST_ENTRIES or self.size > MOST_EXPANDED_BYTES:
            raise PastLimit

    def entries(self, name: str, content: bytes, depth: int) -> Iterator[Entry]:
        extension = extension_of(name)
        # Office files are ZIPs of XML too, so the content alone does not decide.
        zipped = content.startswith(b"PK") and extension in OPENED
        if not zipped and (extension == "xml" or FISCAL_NAMESPACE.search(content, 0, 2000)):
            if len(content) > MAX_DOCUMENT_BYTES:
                yield failure(name, f"O XML passa de {MAX_DOCUMENT_BYTES // 2**20} MB.")
            else:
                yield Entry(name, content)
        elif not zipped and extension not in ("zip", "eml"):
            yield _not_xml(name)
        elif depth >= DEEPEST:
            yield failure(name, f"Há mais de {DEEPEST} níveis de ZIP ou e-mail, um dentro do outro.")
        elif zipped or extension == "zip":
            yield from self.archive(name, content, depth + 1)
        else:
            yield from self.mail(name, content, depth + 1)

    def archive(self, name: str, content: bytes, depth: int) -> Iterator[Entry]:
        try:
            members = members_of(content)
        except UnreadableZip as error:
            yield failure(name, str(error))
            return
        if not members:
            yield Entry(name, message="O ZIP está vazio.")
        for member in members:
            path = f"{name}/{member.name[-255:]}"
            unopened = left_unopened(path, member.size)
            self.spend(1, 0 if unopened else member.size)
            try:
                yield from [unopened] if unopened else self.entries(path, member.read(), depth)
            except UnreadableZip as error:
                yield failure(path, str(error))

    def mail(self, name: str, content: bytes, depth: int) -> Iterator[Entry]:
        try:
            subject, attachments = _attachments(content)
        except Exception:  # malformed headers make the standard parser raise all sorts
            yield failure(name, "A mensagem está malformada ou tem partes ou linhas demais.")
            return
        name = f"{name} ({subject[:100]})" if subject else name
        if not attachments:
            yield Entry(name, message="A mensagem não tem anexos.")
        for filename, attachment in attachments:
            self.spend(1, len(attachment))
            yield from self.entries(f"{name}/{filename[-255:]}", attachment, depth)


# The library parses a part's headers again at each look.
_parsed_header = lru_cache(maxsize=64)(email.policy.default.header_fetch_parse)


class _ShortHeaders(email.policy.EmailPolicy):
    """Parsing a header takes time that grows with the square of its length."""

    def header_fetch_parse(self, name: str, value: str) -> Any:
        return _parsed_header(name, value[:LONGEST_HEADER])


def _attachments(content: bytes) -> tuple[str, list[tuple[str, bytes]]]:
    """The subject, and the files of the message and of those forwarded in it."""
    lines = content.count(b"\n") + content.count(b"\r") - content.count(b"\r\n")
    if lines > MOST_MAIL_LINES or content.count(b"\n--") > 10 * MOST_MAIL_PARTS:
        raise PastLimit  # before the parser builds them all
    message = email.message_from_bytes(content, EmailMessage, policy=_ShortHeaders())
    parts = list(message.walk())
    if len(parts) > MOST_MAIL_PARTS:
        raise PastLimit
    found = []
    for part in parts:
        filename, kind = part.get_filename(), part.get_content_type()
        is_text = not filename and kind in ("text/plain", "text/html")
        if not (part.is_multipart() or is_text or kind.startswith("image/")):
            payload = part.get_payload(decode=True)
            found.append((filename or "anexo", payload if isinstance(payload, bytes) else b""))
    return str(message.get("Subject", "")), found
