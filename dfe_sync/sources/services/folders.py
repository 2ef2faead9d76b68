"""Walking a tree of folders, for FTP and SFTP.

Servers hold names in any encoding, so paths are kept byte for byte, as Latin-1 text.
"""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

from dfe_sync.sources.network import Misconfigured
from dfe_sync.sources.readers import FileUnavailable, Item, Reader

DEEPEST = 10
MOST_NAMES = 200_000
CROWDED = f"A pasta tem mais de {MOST_NAMES} arquivos. Divida-a em subpastas."


class Listed(NamedTuple):
    name: str
    is_folder: bool
    size: int
    changed: str


def as_sent(text: str) -> str:
    return text.encode().decode("latin-1")


def as_shown(sent: str) -> str:
    return sent.encode("latin-1").decode(errors="replace")


class FolderReader(Reader):
    root: str  # absolute

    @abstractmethod
    def listing(self, path: str) -> list[Listed]:
        """Files and folders, without those shown as links, which could lead in circles."""

    @abstractmethod
    def download(self, path: str) -> bytes: ...

    def items(self, after: list[Any]) -> Iterator[Item]:
        try:
            yield from self._walk([], after)
        except FileUnavailable as error:
            raise Misconfigured(f"A pasta não pôde ser listada. {error}") from None

    def fetch(self, item: Item) -> bytes:
        if item.version == "":  # stands for a folder
            raise FileUnavailable(f"A pasta não pôde ser listada, ou está a mais de {DEEPEST} níveis.")
        return self.download(self._path(item.position))

    def _path(self, steps: list[str]) -> str:
        return "/".join([self.root.rstrip("/"), *steps]) or "/"

    def _walk(self, folder: list[str], after: list[str]) -> Iterator[Item]:
        if len(folder) > DEEPEST:
            raise FileUnavailable
        for listed in sorted(self.listing(self._path(folder))):
            steps = [*folder, listed.name]
            # Hidden folders hold a home's settings, or snapshots that repeat everything.
            if listed.name.startswith(".") or set(listed.name) & set("/\0\r\n"):
                continue
            name = as_shown("/".join(steps))
            if not listed.is_folder:
                if steps > after:
                    yield Item(steps, name, listed.size, f"{listed.size} {listed.changed}")
            elif steps >= after[: len(steps)] and steps != after:
                try:
                    yield from self._walk(steps, after)
                except FileUnavailable:
                    yield Item(steps, f"{name}/", 0)
