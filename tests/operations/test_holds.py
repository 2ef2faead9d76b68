from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts import holds
from accounts.models import Alarm, Delivery, Mail
from accounts.outbox.mail import queue_mail
from accounts.work.jobs import all_jobs, run_until_idle
from dfe_sync.models import Stream
from fiscal_project.operations.copies import has_moved
from issuance.engine import health, links
from issuance.models import Exchange, Reference
from tests.acbr import client as acbr
from tests.bodies import focus_note
from tests.dfe.feeds import Feeds, stored_keys
from tests.engine.issuing import accept, current, deliver_behind_its_back, issue
from tests.focus.client import Focus
from tests.native.client import Native, invoice
from tests.outbox.subscribing import announce, subscribe

REASON = {"justificativa": "Erro de digitação no pedido"}


def resume(*arguments):
    output = StringIO()
    call_command("resume", *arguments, stdout=output)
    health.refresh()
    return output.getvalue()


def open_alarms():
    return sorted(Alarm.objects.filter(resolved_at=None).values_list("kind", flat=True))


def test_each_dialect_refuses_a_new_production_note_until_the_hold_ends(live, hold, authority):
    focus, native, other = Focus(live.focus_token), Native(live), acbr.Acbr(live)
    note, second = focus_note(live.tax_id, **live.place), acbr.note(live, series=5) | {"ambiente": "producao"}
    second["infNFe"]["ide"].pop("tpAmb", None)
    hold()

    answers = [
        focus.post("/v2/nfe", note, ref="a1"),
        native.post("/v1/nfse", invoice(live), key="k1"),
        other.post("/nfe", second),
    ]

    assert [(each.status_code, each.get("Retry-After")) for each in answers] == [(503, "60")] * 3
    assert answers[1].json()["retentavel"] is True
    assert (Reference.objects.count(), authority.documents(live)) == (0, [])
    resume("--same-series")
    assert focus.issue("nfe", "a1", note)["status"] == "autorizado"
    assert native.post("/v1/nfse", invoice(live), key="k1").status_code == 201


def test_known_notes_can_be_read_but_not_cancelled_and_no_number_is_voided(live, hold, authority):
    focus = Focus(live.focus_token)
    issue(live)
    hold()

    voiding = {"cnpj": live.tax_id, "serie": 1, "numero_inicial": 5, "numero_final": 5, **REASON}
    assert focus.get("/v2/nfe/sale1").json()["status"] == "autorizado"
    assert focus.delete("/v2/nfe/sale1", REASON).status_code == 503
    assert focus.post("/v2/nfe/inutilizacao", voiding).status_code == 503
    with pytest.raises(links.Unreachable):
        links.link(live.profile, "production")


def test_production_work_waits_while_homologation_goes_on(live, shop, hold, authority, clock, receiver, smtp):
    subscribe(live, receiver, eventos=["lote.concluido"])
    accept(live)
    announce(live)
    for profile in (live.profile, None, shop.profile):
        queue_mail(["a@example.com"], "Nota", "Texto", profile=profile)
    live.set(sync_nfe=True)
    offered = Feeds(authority).offer(live)
    hold()

    clock.run(minutes=10)

    assert issue(shop).status == "authorized"
    assert (authority.documents(live), stored_keys(live)) == ([], [])
    assert Delivery.objects.get().try_count == 0
    assert [mail.profile for mail in Mail.objects.exclude(try_count=0)] == [shop.profile]
    resume("--same-series")
    clock.run(minutes=2)
    assert (current(live).status, stored_keys(live)) == ("authorized", offered)
    assert {row.state for model in (Delivery, Mail) for row in model.objects.all()} == {"sent"}


def test_a_stream_sits_out_the_hour_that_it_may_have_been_told_to_wait(live, hold, authority, clock):
    live.set(sync_nfe=True)
    clock.run(minutes=70)
    clock.skip(minutes=70)
    offered = Feeds(authority).offer(live)
    hold()
    resume("--same-series")

    clock.run(minutes=60)
    assert (Stream.objects.count(), stored_keys(live)) == (1, [])
    clock.run(minutes=6)
    assert stored_keys(live) == offered


def test_a_note_sent_after_the_backup_is_adopted_although_too_old_to_send(live, hold, authority, clock):
    attempt = accept(live, kind="nfce").document.attempt
    with connection.cursor() as cursor:  # the backup was made before its first send
        cursor.execute(f"DELETE FROM {Exchange._meta.db_table}")
    deliver_behind_its_back(attempt)
    hold()
    clock.skip(hours=2)

    resume("--same-series")
    run_until_idle()

    assert current(live).status == "authorized"
    assert [row["key"] for row in authority.documents(live)] == [attempt.key]


def test_resume_without_a_choice_explains_and_changes_nothing(live, hold):
    issue(live)
    hold()
    output = StringIO()

    with pytest.raises(CommandError, match="still held"):
        call_command("resume", stdout=output)

    assert [live.tax_id, "nfe_series", "1", "2", "2"] in [
        line.split() for line in output.getvalue().splitlines()
    ]
    assert "second valid note" in output.getvalue()
    assert (holds.in_force().exists(), open_alarms()) == (True, ["held"])


def test_fresh_series_lie_above_every_series_that_is_known(live, shop, hold):
    live.set(nfce_contingency_series=2)
    issue(live, serie=7)
    hold()

    resume("--fresh-series")

    assert str(issue(live, "sale2").attempt) == "8/1"
    assert (live.profile.nfce_series, live.profile.nfce_contingency_series, live.profile.nfse_series) == (
        3,
        4,
        2,
    )
    assert str(issue(shop).attempt) == "1/1"
    assert open_alarms() == ["references_unknown"]


def test_without_a_series_left_nothing_is_resumed(live, hold):
    live.set(nfce_series=889)
    hold()

    with pytest.raises(CommandError, match="no higher nfce series"):
        resume("--fresh-series")

    live.profile.refresh_from_db()
    assert (holds.in_force().exists(), live.profile.nfe_series) == (True, 1)


def test_every_job_says_which_of_its_rows_a_hold_spares(database):
    assert [job.rows().filter(job.spared).count() for job in all_jobs()] == [0] * len(all_jobs())


def test_asking_about_the_hold_costs_a_request_no_query(hold):
    hold()
    health.is_down("production", "SP", "nfe")  # as every request does

    with CaptureQueriesContext(connection) as queries:
        assert health.is_held("production")

    assert len(queries) == 0


@pytest.mark.parametrize(
    ("changes", "moved"),
    [
        pytest.param({}, False, id="restart or failover"),
        pytest.param({"cluster": "2", "database": 6, "version": 17}, False, id="pg_upgrade"),
        pytest.param({"cluster": "2", "table": 9, "version": 17}, True, id="dump into a later version"),
        pytest.param({"cluster": "2"}, True, id="dump into another cluster, under the same oids"),
        pytest.param({"database": 6}, True, id="made from it as a template"),
        pytest.param({"table": 9}, True, id="dump restored over it"),
    ],
)
def test_which_changes_of_place_make_a_copy(changes, moved):
    place = {"cluster": "1", "database": 5, "table": 8, "version": 16}

    assert has_moved(place, place | changes) == moved
