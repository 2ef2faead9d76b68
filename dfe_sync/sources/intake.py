"""Importing what a turn reads. Documents, results, memory and cursor are committed together."""

import hashlib
import json
import time
from itertools import islice
from uuid import UUID, uuid5

from django.db import transaction

from accounts.database import release_connection
from accounts.requests import storable
from dfe_sync.documents.importer import Effect, Incoming, Prepared, prepare, store
from dfe_sync.models.sources import FileResult, Source, SourceFile
from dfe_sync.sources.readers import Item
from dfe_sync.sources.unpacking import Entry, failure, unpack

ENTRIES_PER_COMMIT = 200
BYTES_PER_COMMIT = 8 * 2**20
LONGEST_NAME = 1000

Outcome = FileResult.Outcome
OUTCOMES = {Effect.NEW: Outcome.IMPORTED, Effect.UPDATED: Outcome.IMPORTED, Effect.KNOWN: Outcome.KNOWN}


class Intake:
    def __init__(self, source: Source) -> None:
        self.source, self.cursor = source, source.cursor
        self.recalled: dict[UUID, SourceFile] = {}
        self.broken = False
        self._clear()

    def _clear(self) -> None:
        self.memories: dict[UUID, SourceFile] = {}
        self.restarted: list[UUID] = []
        self.results: list[FileResult] = []
        self.documents: list[tuple[FileResult, Prepared]] = []
        self.size = 0

    def recall(self, items: list[Item]) -> list[SourceFile]:
        """The memory of each, which is blank for a new one. The other methods take only these items."""
        ids = [self._id_of(item) for item in items]
        known = SourceFile.objects.in_bulk(ids)
        release_connection()
        self.recalled = {pk: known.get(pk) or SourceFile(pk, source=self.source) for pk in ids}
        return [self.recalled[pk] for pk in ids]

    def pass_over(self, item: Item) -> None:
        self.cursor = item.position

    def note(self, item: Item, entry: Entry) -> None:
        """The result of a file that needs no downloading."""
        memory = self._restart(item, digest="")
        memory.settled, self.cursor = True, item.position
        self._add(memory, entry)

    def postpone(self, item: Item, reason: str) -> None:
        """A file that could not be had, to be asked for again at the next pass."""
        memory = self._restart(item, digest="")
        self.cursor = item.position
        self._add(memory, failure(item.name, reason))

    def take(self, item: Item, content: bytes, until: float) -> bool:
        """Answers False if time ran out. The next turn then goes on from the same entry."""
        memory, digest = self.recalled[self._id_of(item)], hashlib.sha256(content).hexdigest()
        if changed := memory.digest != digest:
            self._restart(item, digest)
        memory.version, memory.settled = item.version, False
        # A file that was still being written may keep its listed size and time, so a failure gets a second look.
        doubtful = changed and len(content) != item.size
        for entry in islice(unpack(item.name, content), memory.entries_done, None):
            doubtful |= self._add(memory, entry).outcome == Outcome.FAILED
            if not self.results and time.monotonic() > until:
                return False
        memory.settled, self.cursor = not doubtful, item.position
        self.memories[memory.pk] = memory
        return True

    def commit(self) -> None:
        if self.broken or (not self.memories and self.cursor == self.source.cursor):
            return
        memories, restarted, results, documents = self.memories, self.restarted, self.results, self.documents
        cursor = self.cursor
        self._clear()
        self.broken = True  # unless this commits: no later cursor may be saved without these documents
        with transaction.atomic():
            self.source.save_held(cursor=cursor)
            imported = store(self.source.profile, [prepared for _, prepared in documents])
            for (result, _), each in zip(documents, imported, strict=True):
                result.outcome, result.message = OUTCOMES.get(each.effect, Outcome.FAILED), each.message
            FileResult.objects.filter(file__in=restarted).delete()
            SourceFile.objects.bulk_create(
                memories.values(),
                update_conflicts=True,
                unique_fields=["id"],
                update_fields=["version", "digest", "entries_done", "settled"],
            )
            FileResult.objects.bulk_create(results)
        self.broken = False
        release_connection()

    def _id_of(self, item: Item) -> UUID:
        return uuid5(self.source.pk, json.dumps([self.source.location, item.position]))

    def _restart(self, item: Item, digest: str) -> SourceFile:
        memory = self.recalled[self._id_of(item)]
        if memory.entries_done:
            self.restarted.append(memory.pk)
        memory.version, memory.digest, memory.entries_done, memory.settled = item.version, digest, 0, False
        return memory

    def _add(self, memory: SourceFile, entry: Entry) -> FileResult:
        result = FileResult(
            source_id=self.source.pk,
            file_id=memory.pk,
            name=storable(entry.name, LONGEST_NAME),
            outcome=Outcome.FAILED if entry.failed else Outcome.IGNORED,
            message=storable(entry.message),
        )
        if entry.xml is not None:
            prepared = prepare(Incoming(entry.xml, self.source.kind, result.name))
            if prepared.reading is None:  # anyone can send junk, and the source still has it
                result.outcome, result.message = Outcome.FAILED, prepared.columns["error"]
            else:
                result.key = prepared.reading.key
                self.documents.append((result, prepared))
                self.size += len(entry.xml)
        memory.entries_done += 1
        self.memories[memory.pk] = memory
        self.results.append(result)
        if len(self.results) >= ENTRIES_PER_COMMIT or self.size >= BYTES_PER_COMMIT:
            self.commit()
        return result
