"""Files that were sent to Carimbo, waiting in the database."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

from dfe_sync.models.sources import Source
from dfe_sync.sources.network import Line
from dfe_sync.sources.readers import Item, Reader


def connect(source: Source, line: Line) -> nullcontext[UploadReader]:
    return nullcontext(UploadReader(source))


class UploadReader(Reader):
    revisits = False

    def __init__(self, source: Source) -> None:
        self.files = source.uploaded_files.order_by("pk")

    def items(self, after: list[Any]) -> Iterator[Item]:
        waiting = self.files.filter(pk__gt=after[0] if after else 0)
        return iter([Item([pk], name, size) for pk, name, size in waiting.values_list("pk", "name", "size")])

    def fetch(self, item: Item) -> bytes:
        return bytes(self.files.get(pk=item.position[0]).content)
