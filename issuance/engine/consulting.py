"""Asking the authority about a document because a caller or an operator wants to know."""

from django.db import transaction

from accounts.work.leases import hasten
from issuance.authority.answers import Answer
from issuance.engine import budgets, exchanges, health, states
from issuance.engine.event_delivery import ask_for_events
from issuance.engine.refusals import TooSoon
from issuance.engine.transmission import attempts_with_context
from issuance.models import Attempt, Document


def consult(document: Document) -> Answer:
    """Adopts an outcome, a cancellation or letters that Carimbo did not know of. Raises TooSoon."""
    attempt = attempts_with_context().get(pk=document.attempt_id)
    attempt.lease_token = None
    with transaction.atomic():
        wait = health.blocked_until(attempt, "query")
        if wait := wait or exchanges.debit_query(attempt, attempt.query_key, budgets.CALLER_QUERIES):
            raise TooSoon(wait)
        exchange = exchanges.begin(attempt, exchanges.QUERY)
    with exchanges.performed(
        attempt,
        exchange,
        lambda client: (
            ask_for_events(client, attempt.key) if attempt.key else client.query(attempt.query_key)
        ),
        attempt.query_key,
    ) as answer:
        states.lock(attempt)
        states.learn(attempt, answer)
        hasten(Attempt.objects.filter(pk=attempt.pk, state=Attempt.State.PENDING))
    return answer
