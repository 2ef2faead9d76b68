"""Taking in notes that another system issued, so that their references and numbers are never used again."""

from dataclasses import asdict

from django.db import transaction

from accounts.models import Profile
from issuance.authority.endpoints import home_authorizer
from issuance.engine import history, numbers, states
from issuance.engine.accepting import bind_reference, find_reference
from issuance.engine.attempts import SVC_BY_EMISSION_TYPE
from issuance.engine.import_files import NotImportable, OldEvent, OldNote
from issuance.engine.issuers import SEFIN
from issuance.engine.refusals import ReferenceTaken
from issuance.layouts import keys
from issuance.layouts.drafts import Kind
from issuance.models import Attempt, Document, Reference, Status

JUMP_REASON = "Números anteriores a uma nota importada de outro sistema"


class AlreadyImported(NotImportable):
    def __init__(self, reference: Reference) -> None:
        super().__init__(f"A nota fiscal já existe, com a referência '{reference.value}'.")
        self.reference = reference


def import_note(profile: Profile, dialect: str, value: str, note: OldNote) -> Document:
    """Raises NotImportable or NumberUnavailable, having changed nothing."""
    _refuse_known(profile, note)
    known = find_reference(dialect, profile, value)
    try:
        if known and (known.kind, known.profile_id) != (note.kind, profile.pk):
            raise ReferenceTaken
        return _store(profile, dialect, known or value, note)
    except ReferenceTaken:
        _refuse_known(profile, note)
        raise NotImportable(f"A referência '{value}' já pertence a outra nota.") from None


@transaction.atomic
def import_event(profile: Profile, old: OldEvent) -> Document:
    """A repeat changes nothing. Raises NotImportable."""
    attempt = _held(profile, old.key)
    if attempt is None:
        raise NotImportable(f"Importe antes a nota de chave {old.key}.")
    document = states.lock(attempt)
    states.store_found_events(attempt, (old.event,))
    return document


def _held(profile: Profile, key: str) -> Attempt | None:
    attempts = Attempt.objects.filter(key=key, profile=profile, realm=profile.realm)
    return attempts.exclude(state__in=states.GIVEN_UP).select_related("document__reference").first()


def _refuse_known(profile: Profile, note: OldNote) -> None:
    if attempt := _held(profile, note.key):
        raise AlreadyImported(attempt.document.reference)


def _authorizer_of(note: OldNote) -> str:
    """By the key: the company's record may have no state yet, or another by now."""
    if note.kind == Kind.NFSE:
        return SEFIN
    fields = keys.parse(note.key)
    return SVC_BY_EMISSION_TYPE.get(note.emission_type) or home_authorizer(fields.state, int(fields.model))


@transaction.atomic
def _store(profile: Profile, dialect: str, reference: Reference | str, note: OldNote) -> Document:
    status = Status.DENIED if note.denied else Status.AUTHORIZED
    document = Document(profile=profile, kind=note.kind, status=status, **asdict(note.summary))
    document.reference = bind_reference(profile, dialect, reference, document)
    counter = numbers.locked_counter(profile, note.kind, note.series)
    numbers.take(counter, note.number, document.pk)
    if note.number > counter.next_number:
        numbers.set_next_number(profile, note.kind, note.series, note.number, JUMP_REASON)
    if note.number >= counter.next_number:
        counter.next_number = note.number + 1
        counter.save(update_fields=["next_number"])
    document.attempt = attempt = Attempt(
        document=document,
        profile=profile,
        realm=profile.realm,
        authorizer=_authorizer_of(note),
        state=Attempt.State.DENIED if note.denied else Attempt.State.AUTHORIZED,
        number_from_caller=True,
        movable=False,
        **{name: value for name, value in vars(note).items() if name not in ("summary", "denied")},
    )
    document.save(force_insert=True)
    attempt.save(force_insert=True)
    # Not announced: hooks and mail went out when the other system issued it.
    history.record(document, "imported", **states.describe(attempt))
    return document
