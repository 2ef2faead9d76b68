"""Importing a ZIP of another system's XML, with its list of references and keys."""

import csv
import io
from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any

from django.utils import timezone

from accounts.models import Profile
from accounts.work.jobs import Job
from accounts.work.leases import claim
from issuance.authority.reading import MAX_DOCUMENT_BYTES
from issuance.dialects.focus import errors
from issuance.dialects.focus.errors import FocusError
from issuance.dialects.focus.presenters import Body
from issuance.dialects.focus.views import check_ref
from issuance.engine.import_files import NotImportable, OldEvent, OldNote, read_file
from issuance.engine.importing import AlreadyImported, import_event, import_note
from issuance.engine.refusals import Refusal
from issuance.engine.zips import UnreadableZip, members_of
from issuance.layouts import keys
from issuance.layouts.text import strip_accents
from issuance.models import Dialect, ZipImport

MOST_FILES = 5000
MOST_LISTED = 50_000
MOST_EXPANDED_BYTES = 200 * 2**20
REF_HEADINGS = {"ref", "referencia"}
KEY_HEADINGS = {"chave", "chavenfe", "chavedeacesso", "chaveacesso"}
IMPORTED, EXISTING, REFUSED = "importado", "ja_existente", "erro"
REPORT_KEPT = timedelta(days=30)


def receive(profile: Profile, content: bytes) -> ZipImport:
    """Store the ZIP, so that its import ends even if the caller or this process goes away."""
    read_list(unzip(content))
    stored = ZipImport.objects.create(profile=profile, content=content, due_at=timezone.now())
    if IMPORTS.has_room(stored):
        for claimed in claim(IMPORTS.rows(), [stored.pk]):
            IMPORTS.start(claimed)
    return stored


def run(stored: ZipImport) -> None:
    """Each note commits alone, and a second run passes over those of the first."""
    stored.release(None, content=b"", report=_import_all(stored.profile, bytes(stored.content)))


def forget_old_imports() -> None:
    ZipImport.objects.filter(created_at__lt=timezone.now() - REPORT_KEPT, due_at=None).delete()


def _import_all(profile: Profile, content: bytes) -> Body:
    members = unzip(content)
    listed = read_list(members)
    results: list[Body] = []
    notes: list[tuple[str, OldNote]] = []
    events: list[tuple[str, OldEvent]] = []
    for name, xml in members:
        if name.lower().endswith(".xml"):
            try:
                found = read_file(xml, profile)
            except NotImportable as error:
                results.append({"arquivo": name, "status": REFUSED, "mensagem": str(error)})
                continue
            (events if isinstance(found, OldEvent) else notes).append((name, found))  # type: ignore[arg-type]
    uses = Counter(ref for refs in listed.values() for ref in refs if ref)
    # In order, so that only real gaps are recorded as skipped.
    for name, note in sorted(notes, key=lambda pair: pair[1].number):
        work = partial(_import_listed, profile, note, listed.get(note.key, set()), uses)
        results.append({"arquivo": name, "chave": note.key, **outcome_of(work)})
    for name, event in sorted(events, key=lambda pair: pair[1].event.sequence):
        results.append(
            {"arquivo": name, "chave": event.key, **outcome_of(partial(_import_event, profile, event))}
        )
    for key in sorted(listed.keys() - {note.key for _, note in notes}):
        message = "O ZIP não tem um XML válido com esta chave: a referência não foi vinculada."
        results += [{"ref": ref, "chave": key, "status": REFUSED, "mensagem": message} for ref in listed[key]]
    counts = Counter(result["status"] for result in results)
    return {
        "importados": counts[IMPORTED],
        "ja_existentes": counts[EXISTING],
        "com_erro": counts[REFUSED],
        "itens": results,
    }


def _import_listed(profile: Profile, note: OldNote, refs: set[str], uses: Counter[str]) -> Body:
    # No default here: a note bound under one could never be given its real reference.
    if not any(refs):
        raise NotImportable("A lista não dá uma referência a esta nota.")
    if len(refs) > 1 or uses[min(refs)] > 1:
        raise NotImportable("A lista dá duas referências a esta nota, ou a sua referência a duas notas.")
    ref = min(refs)
    check_ref(ref, profile.company.account)
    try:
        import_note(profile, Dialect.FOCUS, ref, note)
    except AlreadyImported as error:
        if (error.reference.dialect, error.reference.value) != (Dialect.FOCUS, ref):
            raise
        return {"ref": ref, "status": EXISTING}
    return {"ref": ref, "status": IMPORTED}


def _import_event(profile: Profile, event: OldEvent) -> Body:
    return {"ref": import_event(profile, event).reference.given_value, "status": IMPORTED}


def outcome_of(work: Callable[[], Body]) -> dict[str, Any]:
    try:
        return work()
    except (Refusal, FocusError) as error:
        return {"status": REFUSED, "mensagem": str(error)}


def unzip(content: bytes) -> list[tuple[str, bytes]]:
    """The XML and CSV files."""
    try:
        wanted = [member for member in members_of(content) if member.name.lower().endswith((".xml", ".csv"))]
        sizes = [member.size for member in wanted]
        if (
            len(sizes) > MOST_FILES
            or sum(sizes) > MOST_EXPANDED_BYTES
            or max(sizes, default=0) > MAX_DOCUMENT_BYTES
        ):
            raise errors.invalid(
                None,
                f"O ZIP deve ter até {MOST_FILES} arquivos, de até 4 MB cada e 200 MB ao todo. Divida-o.",
            )
        return [(member.name, member.read()) for member in wanted]
    except UnreadableZip as error:
        raise FocusError(415, "formato_invalido", str(error)) from None


def read_list(members: list[tuple[str, bytes]]) -> dict[str, set[str]]:
    """The references that the archive's CSV files give to each key."""
    listed: dict[str, set[str]] = {}
    lists = [content for name, content in members if name.lower().endswith(".csv")]
    if sum(max(content.count(b"\n"), content.count(b"\r")) for content in lists) > MOST_LISTED:
        raise errors.invalid(None, f"Os arquivos CSV do ZIP têm mais de {MOST_LISTED} linhas. Divida-o.")
    for name, content in members:
        if name.lower().endswith(".csv"):
            try:
                for ref, key in list_rows(content):
                    listed.setdefault(clean_key(key), set()).add(ref)
            except csv.Error:
                raise errors.invalid(None, f"O arquivo {name} não pôde ser lido como CSV.") from None
    if not listed:
        raise errors.invalid(None, "O ZIP deve trazer um arquivo CSV, em UTF-8, com as colunas ref e chave.")
    return listed


def list_rows(content: bytes) -> list[tuple[str, str]]:
    # References and keys are ASCII, so a byte that is not UTF-8 can only spoil a value that was already bad.
    text = content.decode("utf-8-sig", errors="replace").replace("\0", "")
    for delimiter in ",;\t|":
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        for row in rows:
            headings = [
                "".join(filter(str.isalpha, strip_accents(cell).lower().replace("\ufffd", "e")))
                for cell in row
            ]
            columns = [
                next((index for index, heading in enumerate(headings) if heading in names), -1)
                for names in (REF_HEADINGS, KEY_HEADINGS)
            ]
            if -1 not in columns:
                pairs = ([(cells + [""] * len(row))[index].strip() for index in columns] for cells in rows)
                return [(ref, key) for ref, key in pairs if ref or key]
    return []


def clean_key(typed: str) -> str:
    return keys.clean(typed).removeprefix("NFS")


IMPORTS = Job(
    lambda: ZipImport.objects.select_related("profile__company__account"),
    run,
    threads=2,
    lanes={"profile_id": 1},
)
