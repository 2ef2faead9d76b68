"""The counters and the ledger. Everything here runs inside the caller's transaction."""

from contextlib import suppress
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import Profile
from accounts.statements import Select, insert, update
from issuance.authority.endpoints import STATES_WITHOUT_VOIDING
from issuance.engine.refusals import NumberUnavailable, SeriesUnavailable
from issuance.layouts.drafts import Kind
from issuance.models import Attempt, Counter, Jump, Number

State = Number.State
FREE_AGAIN = (State.ABANDONED, State.GAP)
LAST_NUMBER = {Kind.NFE: 999_999_999, Kind.NFCE: 999_999_999, Kind.NFSE: 999_999_999_999_999}


_counter = Select(
    lambda profile, realm, kind, series: Counter.objects.select_for_update(no_key=True).filter(
        profile=profile, realm=realm, kind=kind, series=series
    )
)
_ledger_row = Select(
    lambda counter, number: Number.objects.select_for_update().filter(counter=counter, number=number)
)


def locked_counter(profile: Profile, kind: str, series: int, realm: str | None = None) -> Counter:
    realm = str(realm or profile.realm)
    while not (counter := _counter(profile.pk, realm, str(kind), series)):
        new = Counter(profile=profile, realm=realm, kind=kind, series=series, tax_id=profile.company.tax_id)
        Counter.objects.bulk_create([new], ignore_conflicts=True)
    if not counter.owned and not (profile.proven and counter.realm == profile.realm and _own(counter)):
        owners = Counter.objects.filter(tax_id=counter.tax_id, realm=counter.realm, kind=kind, owned=True)
        if owners.filter(series=series).exists():
            raise SeriesUnavailable(
                f"A série {series} deste CNPJ já é numerada por outra conta desta instalação. Use outra série."
            )
    return counter


def own_counters(profile: Profile) -> None:
    """Once the authority has accepted the company's certificate."""
    for counter in profile.counters.filter(realm=profile.realm, owned=False):
        _own(counter)


def _own(counter: Counter) -> bool:
    with suppress(IntegrityError), transaction.atomic():
        counter.owned = bool(Counter.objects.filter(pk=counter.pk).update(owned=True))
    return counter.owned


def allocate(counter: Counter, document_id: UUID) -> int:
    number = counter.next_number
    if counter.highest_taken >= number:
        ahead = counter.numbers.filter(number__gte=number).order_by("number")
        while taken := set(
            ahead.filter(number__range=(number, number + 499)).values_list("number", flat=True)
        ):
            if number not in taken:
                break
            while number in taken:
                number += 1
    if number > LAST_NUMBER[Kind(counter.kind)]:
        raise SeriesUnavailable(f"A série {counter.series} chegou ao último número. Use outra série.")
    update(counter, next_number=number + 1)
    insert(Number(counter=counter, number=number, document_id=document_id))
    return number


def take(counter: Counter, number: int, document_id: UUID) -> int:
    """Hold a number that the caller chose."""
    row = _ledger_row(counter.pk, number)
    if row is None:
        insert(Number(counter=counter, number=number, from_caller=True, document_id=document_id))
        note_taken(counter, number)
    elif row.state in FREE_AGAIN:
        update(
            row,
            state=State.HELD,
            from_caller=True,
            document_id=document_id,
            reason="",
            changed_at=timezone.now(),
        )
    else:
        raise NumberUnavailable(describe_unavailable(row))
    return number


def note_taken(counter: Counter, number: int) -> None:
    if number > counter.highest_taken:
        update(counter, highest_taken=number)


def describe_unavailable(row: Number) -> str:
    subject = f"O número {row.number} da série {row.counter.series}"
    if row.state != State.HELD or row.document is None:
        return f"{subject} foi inutilizado."
    reference = row.document.reference.given_value
    holder = f"da referência '{reference}'" if reference else row.document.id.hex
    return f"{subject} já pertence ao documento {holder}."


def ledger_row(attempt: Attempt) -> QuerySet[Number]:
    return Number.objects.filter(
        counter__in=Counter.objects.filter(
            profile_id=attempt.profile_id, realm=attempt.realm, kind=attempt.kind, series=attempt.series
        ),
        number=attempt.number,
    )


def can_be_voided(profile: Profile, kind: str) -> bool:
    """There is no voiding for a DPS, for a CPF, or in the states that abolished it."""
    company = profile.company
    return kind != Kind.NFSE and not company.is_person and company.state not in STATES_WITHOUT_VOIDING


def give_up(attempt: Attempt, reason: str, state: str | None = None) -> None:
    """The attempt will never use its number."""
    state = state or (State.ABANDONED if can_be_voided(attempt.profile, attempt.kind) else State.GAP)
    held = ledger_row(attempt).filter(state=State.HELD, document_id=attempt.document_id)
    held.update(state=state, reason=reason, changed_at=timezone.now())


def hold_again(attempt: Attempt) -> None:
    """The authority has a note under this number after all."""
    ledger_row(attempt).update(
        state=State.HELD, document_id=attempt.document_id, reason="", changed_at=timezone.now()
    )


def next_number(profile: Profile, kind: str, series: int) -> int:
    counter = profile.counters.filter(realm=profile.realm, kind=kind, series=series).first()
    return counter.next_number if counter else 1


@transaction.atomic
def set_next_number(profile: Profile, kind: str, series: int, number: int, reason: str) -> None:
    """Move the counter, as when coming from another system. It never goes back over a number that it gave."""
    counter = locked_counter(profile, kind, series)
    if not 1 <= number <= LAST_NUMBER[Kind(kind)]:
        raise NumberUnavailable(f"O próximo número deve estar entre 1 e {LAST_NUMBER[Kind(kind)]}.")
    if number > counter.next_number:
        Jump.objects.create(counter=counter, first=counter.next_number, last=number - 1, reason=reason)
    elif (
        used := counter.numbers.filter(number__range=(number, counter.next_number - 1))
        .order_by("number")
        .last()
    ):
        raise NumberUnavailable(
            f"A série {series} já usou o número {used.number}: o próximo deve ser maior que ele."
        )
    update(counter, next_number=number)
