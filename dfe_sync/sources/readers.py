"""What each kind of source owes the shared turn."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple

from accounts.database import release_connection
from dfe_sync.models.sources import Source
from dfe_sync.sources.network import Line


class Item(NamedTuple):
    """A file or message, as listed."""

    position: list[Any]  # identifies it at its source, and is the cursor once it has been read
    name: str
    size: int
    version: str = ""


class FileUnavailable(Exception):
    """The server works, but withholds this file or folder. The message is a Portuguese sentence."""


class Reader(ABC):
    """Only ever reads. Its errors are Misconfigured, Outage, FileUnavailable or OSError."""

    # Whether each pass starts over. If not, an item that was passed is never seen again.
    revisits = True

    @abstractmethod
    def items(self, after: list[Any]) -> Iterator[Item]:
        """In a fixed order, from the cursor on."""

    @abstractmethod
    def fetch(self, item: Item) -> bytes: ...


@contextmanager
def reading(source: Source, seconds: float) -> Iterator[Reader]:
    """Signed in, and cut off after `seconds`. Each kind's libraries load on its first use."""
    service = import_module(f"dfe_sync.sources.services.{source.kind}")
    release_connection()
    with Line(seconds) as line, service.connect(source, line) as reader:
        yield reader
