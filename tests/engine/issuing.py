"""Driving the engine without a dialect's views."""

from django.db import transaction

from accounts.work.jobs import finish_running
from issuance.dialects.focus.notes import read_note
from issuance.engine import accepting, dispatch, links
from issuance.engine.issuers import issuer_of
from issuance.layouts.drafts import Kind
from issuance.models import Dialect, Document, Number, Reference
from tests.bodies import focus_note


def draft_for(company, kind="nfe", **overrides):
    body = focus_note(company.tax_id, kind=kind, **company.place, **overrides)
    return read_note(body, Kind(kind), issuer_of(company.profile))


def accept(company, ref="sale1", kind="nfe", **overrides):
    """Commits and sends nothing, as when the process dies right after."""
    company.profile.refresh_from_db()
    draft = draft_for(company, kind, **overrides)
    reference = accepting.find_reference(Dialect.FOCUS, company.profile, ref) or ref
    with transaction.atomic():
        return accepting.accept(company.profile, Dialect.FOCUS, reference, draft)


def issue(company, ref="sale1", kind="nfe", wait=5, **overrides):
    """As a request does: the document after what its own process could do at once."""
    accepted = accept(company, ref, kind, **overrides)
    if kind == "nfce":
        with dispatch.outcome(accepted, wait) as document:
            return document
    dispatch.send(accepted)
    finish_running()
    return current(company, ref)


def current(company, ref="sale1"):
    return Document.objects.get(current_for__profile=company.profile, current_for__value=ref)


def deliver_behind_its_back(attempt):
    """The bytes reach the authority and Carimbo hears nothing, as when a frozen worker wakes and dies."""
    xml = bytes(attempt.signed_xml)
    return links.ask(
        attempt.profile, attempt.realm, attempt.kind, attempt.authorizer, lambda it: it.authorize(xml)
    )


def ledger(company):
    rows = Number.objects.filter(counter__profile=company.profile)
    return dict(rows.order_by("number").values_list("number", "state"))


def assert_books_balance(authority, company):
    """Promises 1 to 3, against the authority's own ledger."""
    held = authority.documents(company)
    valid = [row["key"] for row in held if row["status"] == "authorized"]
    documents = [each.document for each in Reference.objects.filter(profile=company.profile)]
    assert [each.status for each in documents if each.status in ("pending", "offline")] == []
    assert sorted(valid) == sorted(each.attempt.key for each in documents if each.status == "authorized")

    used = {(row["kind"], int(row["series"]), int(row["number"])) for row in held}
    voided = {
        (row["kind"], int(row["series"]), number)
        for row in authority.get("/voided", cnpj=company.tax_id)
        for number in range(row["first"], row["last"] + 1)
    }
    for row in Number.objects.filter(counter__profile=company.profile).select_related("counter"):
        number = (row.counter.kind, row.counter.series, row.number)
        expected = "held" if number in used else "voided" if number in voided else "gap"
        assert row.state == expected, number
        assert row.state != "gap" or row.reason
