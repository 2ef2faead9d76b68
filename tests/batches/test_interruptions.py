import pytest
from django.db import OperationalError

from accounts.work.leases import LeaseLost, claim
from issuance.batches import deciding, receiving
from issuance.batches.running import MOST_IN_FLIGHT, batches_with_context, take_turn
from issuance.dialects.native.batches import Batches
from issuance.engine import dispatch
from issuance.models import Batch, BatchRow
from tests.batches.office import Office, item, items, lines, one_turn, statuses
from tests.native.client import answered, invoice


class Killed(BaseException):
    """No handler runs, as when a process dies."""


def fail_at(monkeypatch, owner, name, *, call=1, error=Killed):
    original, calls = getattr(owner, name), []

    def failing(*args, **options):
        calls.append(args)
        if len(calls) == call:
            raise error
        return original(*args, **options)

    monkeypatch.setattr(owner, name, failing)


def claimed_batch():
    (batch,) = claim(batches_with_context(), Batch.objects.values_list("pk", flat=True))
    return batch


@pytest.mark.parametrize(
    ("owner", "step"), [(deciding, "accept_invoice"), (deciding, "conclude"), (dispatch, "send")]
)
def test_a_worker_killed_at_any_step_doubles_and_loses_no_row(
    office, shop, authority, monkeypatch, owner, step
):
    accepted = office.post(items(3, references=False))
    fail_at(monkeypatch, owner, step, call=2)
    with pytest.raises(Killed):
        take_turn(claimed_batch())
    assert statuses(office.finish(accepted)) == ["autorizada"] * 3
    assert sorted(float(each["total"]) for each in authority.documents(shop)) == [1.5, 2.5, 3.5]
    assert [each["numero_dps"] for each in office.invoices()] == ["3", "2", "1"]


def test_a_worker_that_wakes_after_losing_its_batch_issues_nothing(office, shop, authority, monkeypatch):
    accepted = office.post(items(2, references=False))
    read = deciding.read_invoice

    def frozen_while_another_finishes(*args):
        monkeypatch.undo()
        office.finish(accepted)
        return read(*args)

    monkeypatch.setattr(deciding, "read_invoice", frozen_while_another_finishes)
    with pytest.raises(LeaseLost):
        take_turn(claimed_batch())
    assert len(office.invoices()) == len(authority.documents(shop)) == 2


@pytest.mark.parametrize(("owner", "step", "call"), [(receiving, "_stored", 260), (Batches, "bind", 1)])
def test_a_request_killed_before_its_commit_leaves_no_batch(office, clock, monkeypatch, owner, step, call):
    sheet = lines(300, references=False)
    fail_at(monkeypatch, owner, step, call=call)
    with pytest.raises(Killed):
        office.upload(sheet, key="k")
    clock.run(minutes=5)
    assert office.api.get("/v1/lotes").json()["dados"] == office.invoices() == []

    answered(office.stop(office.upload(sheet, key="k")), 200)
    clock.run(hours=2)
    assert (Batch.objects.count(), BatchRow.objects.count()) == (1, 300)


def test_a_request_killed_after_its_commit_is_answered_by_its_retry(office, monkeypatch):
    fail_at(monkeypatch, Batches, "traced")
    with pytest.raises(Killed):
        office.upload(lines(2, references=False), key="k")
    retry = office.upload(lines(2, references=False), key="k")
    assert retry["Idempotent-Replayed"] == "true"
    assert len(office.finish(retry)) == len(office.invoices()) == 2


@pytest.mark.parametrize(("error", "second"), [(OperationalError, "autorizada"), (KeyError, "invalido")])
def test_a_database_fault_is_retried_and_a_bug_costs_one_row(office, monkeypatch, error, second):
    fail_at(monkeypatch, deciding, "accept_invoice", call=2, error=error)
    assert statuses(office.finish(office.post(items(3)))) == ["autorizada", second, "autorizada"]


def test_a_stopped_batch_makes_no_more_invoices_and_can_be_sent_again(office, shop, authority):
    accepted = office.post(items(60))
    one_turn()
    stopped = answered(office.stop(accepted), 200)
    made = len(office.invoices())
    assert (stopped["status"], stopped["contagens"]["interrompido"]) == ("interrompido", 60 - made)
    assert statuses(office.finish(accepted)) == ["autorizada"] * made + ["interrompido"] * (60 - made)
    assert 0 < len(authority.documents(shop)) == made < 60
    assert answered(office.stop(accepted), 200)["status"] == "interrompido"

    rest = office.post(items(60))
    office.finish(rest)
    assert office.counts(rest) == {"ja_existente": made, "autorizada": 60 - made}
    assert answered(office.stop(rest), 409)["codigo"] == "estado_invalido"


def test_a_stop_also_catches_the_row_that_is_being_read(office, monkeypatch):
    accepted = office.post(items(2))
    read = deciding.read_invoice
    monkeypatch.setattr(deciding, "read_invoice", lambda *args: office.stop(accepted) and read(*args))
    assert statuses(office.finish(accepted)) == ["interrompido"] * 2
    assert office.invoices() == []


@pytest.mark.parametrize(
    ("setting", "value", "code"),
    [("nfse_enabled", False, "emissao_desabilitada"), ("service_defaults", {}, "padrao_de_servico_ausente")],
)
def test_a_batch_waits_for_a_company_that_stops_being_ready(office, shop, clock, setting, value, code):
    accepted = office.post(items(50))
    one_turn()
    before = getattr(shop.profile, setting)
    shop.set(**{setting: value})
    clock.run(minutes=2)
    batch = office.batch(accepted)
    assert (batch["status"], batch["pendencias"][0]["codigo"]) == ("aguardando_empresa", code)
    assert set(office.counts(accepted)) == {"autorizada", "pendente"}

    shop.set(**{setting: before})
    assert statuses(office.finish(accepted)) == ["autorizada"] * 50


def test_an_outage_holds_few_invoices_and_delays_nobody_else(office, shop, outsider, authority, clock):
    authority.fault("nfse", "unavailable", cnpj=shop.tax_id)
    first, second = office.post(items(50)), office.post([item(f"b-{n}") for n in range(50)])
    clock.run(seconds=5)
    assert [each["status"] for each in office.invoices()] == ["transmitindo"] * MOST_IN_FLIGHT

    neighbour = Office(outsider, clock)
    answered(neighbour.api.post("/v1/nfse", invoice(outsider)), 201)
    assert statuses(neighbour.finish(neighbour.post(items(3)))) == ["autorizada"] * 3

    authority.clear_faults()
    assert statuses(office.finish(first) + office.finish(second)) == ["autorizada"] * 100
    assert len(authority.documents(shop)) == 100


def test_lost_answers_double_no_row(office, shop, authority):
    authority.fault("nfse", "lose_reply", count=4, cnpj=shop.tax_id)
    assert statuses(office.finish(office.post(items(6, references=False)))) == ["autorizada"] * 6
    assert len(authority.documents(shop)) == 6


@pytest.mark.parametrize("single_invoices", [False, True])
def test_a_batch_rests_between_turns_only_while_single_invoices_come(office, shop, single_invoices):
    office.post(items(3))
    if single_invoices:
        answered(office.api.post("/v1/nfse", invoice(shop)), 201)
    batch = claimed_batch()

    take_turn(batch)

    assert (batch.due_at > batch.progressed_at) == single_invoices
