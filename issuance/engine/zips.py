"""Opening a ZIP that a user sent. The caller judges each member's size before it reads."""

import io
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

MOST_ENTRIES = 50_000
DIRECTORY_RECORD = b"PK\x01\x02"
FAULTS = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OverflowError)
DAMAGED = "O ZIP está danificado, tem senha ou usa uma compressão que não a padrão (deflate)."


class UnreadableZip(Exception):
    """The message is a Portuguese sentence."""


class Member(NamedTuple):
    name: str
    size: int
    read: Callable[[], bytes]  # gives at most `size` bytes, or raises UnreadableZip


def members_of(content: bytes) -> list[Member]:
    """The files, less the copies that macOS adds. Raises UnreadableZip."""
    if content.count(DIRECTORY_RECORD) > MOST_ENTRIES:  # before zipfile loads them all
        raise UnreadableZip(f"O ZIP tem mais de {MOST_ENTRIES} arquivos. Divida-o.")
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except FAULTS:
        raise UnreadableZip(DAMAGED) from None
    return [
        Member(info.filename, info.file_size, partial(_read, archive, info))
        for info in archive.infolist()
        if not info.filename.endswith("/") and "__MACOSX/" not in info.filename
    ]


def _read(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UnreadableZip(DAMAGED)  # the other methods cannot be unpacked within a limit
    try:
        with archive.open(info) as member:
            return member.read(info.file_size + 1)
    except FAULTS:
        raise UnreadableZip(DAMAGED) from None
