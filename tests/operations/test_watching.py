"""Health routes, metrics and alarms by mail."""

import pytest
from django.db import OperationalError, connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.test import Client
from django.test.utils import CaptureQueriesContext
from prometheus_client.parser import text_string_to_metric_families

from accounts.alarm_mail import mail_alarms
from accounts.alarms import raise_alarm, resolve_alarms
from accounts.models import Alarm, Mail, User
from accounts.models.heartbeats import beat
from accounts.outbox.mail import queue_mail
from accounts.work.jobs import QUEUES, run_until_idle
from tests.engine.issuing import accept, issue

SMALL_TABLES = {
    "accounts_alarm",
    "accounts_heartbeat",
    "accounts_installation",
    "dfe_sync_stream",
    "issuance_health",
}


@pytest.fixture
def scrape(settings):
    settings.METRICS_TOKEN = "metrics-token"

    def samples():
        response = Client().get("/metrics", headers={"Authorization": "Bearer metrics-token"})
        return {
            (sample.name.removeprefix("carimbo_"), *sample.labels.values()): sample.value
            for family in text_string_to_metric_families(response.text)
            for sample in family.samples
        }

    return samples


@pytest.fixture
def operator(database):
    return User.objects.create_superuser("root", "root@example.com")


def test_metrics_are_off_without_a_token_and_need_it_otherwise(settings):
    assert Client().get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = "metrics-token"
    assert Client().get("/metrics").status_code == 401
    assert Client().get("/metrics", headers={"Authorization": "Bearer é"}).status_code == 401


def test_metrics_tell_what_waits_and_for_how_long(shop, clock, scrape, hold):
    issue(shop, "old")
    clock.skip(minutes=6)
    issue(shop, "new")
    accept(shop, "stuck")
    clock.skip(seconds=100)
    hold()

    found = scrape()

    assert found["recent_documents", "homologation", "nfe", "authorized"] == 1
    assert found["pending", "simulator", "attempt"] == found["held",] == found["open_alarms", "held"] == 1
    assert 100 <= found["pending_age_seconds", "simulator", "attempt"] < 360
    assert 85 <= found["backlog_age_seconds", "issuance"] < 360


@pytest.mark.skipif(
    connection.vendor != "sqlite", reason="PostgreSQL rightly scans tables that are this small"
)
def test_no_metric_reads_a_whole_table_that_grows_with_the_documents(shop, scrape):
    with CaptureQueriesContext(connection) as queries:
        scrape()

    with connection.cursor() as cursor:
        plans = [row[3] for each in queries[:] for row in cursor.execute(f"EXPLAIN QUERY PLAN {each['sql']}")]
    scans = {plan for plan in plans if plan.startswith("SCAN") and not plan.endswith("_due")}
    assert {plan.split()[1] for plan in scans} <= SMALL_TABLES, scans


def test_an_instance_is_alive_but_not_ready_without_its_database_or_migrations(database):
    def probes():
        return Client().get("/healthz").status_code, Client().get("/readyz").status_code

    def unreachable(*_):
        raise OperationalError

    assert probes() == (200, 200)
    with connection.execute_wrapper(unreachable):
        assert probes() == (200, 503)
    with transaction.atomic():
        MigrationRecorder(connection).record_unapplied("dfe_sync", "0001_initial")
        assert Client().get("/readyz").json() == {"status": "migrations are pending"}
        transaction.set_rollback(True)


def test_the_workers_route_fails_once_a_queue_falls_silent(shop, clock):
    for queue in QUEUES:
        beat(queue)
    accept(shop)
    assert Client().get("/healthz/workers").status_code == 200

    clock.skip(seconds=90)
    beat("downloads")
    response = Client().get("/healthz/workers")

    assert response.status_code == 503
    assert [each["alive"] for each in response.json().values()] == [False, True]
    assert response.json()["issuance"]["oldest_due_seconds"] >= 75


def test_a_thousand_alarms_make_two_messages(operator, shop, clock):
    raise_alarm("certificate", 1, shop.profile, "O certificado venceu.")
    mail_alarms()
    Alarm.objects.bulk_create(
        Alarm(kind="offline_deadline", subject=n, message="Atrasada.") for n in range(999)
    )
    mail_alarms()
    assert Mail.objects.count() == 1

    for _ in range(2):
        clock.skip(minutes=16)
        mail_alarms()

    first, second = Mail.objects.order_by("pk")
    assert (first.recipients, "O certificado venceu." in first.text) == ([operator.email], True)
    assert (second.title, second.text.count("Atrasada.")) == ("Carimbo: 999 novos alarmes", 5)


def test_an_alarm_waits_for_a_recipient_and_a_resolved_one_is_not_mailed(database, settings):
    raise_alarm("certificate", 1, None, "Resolvido.")
    raise_alarm("certificate", 2, None, "Aberto.")
    resolve_alarms(1, "certificate")
    mail_alarms()
    settings.ALARM_EMAILS = ["ops@example.com"]
    mail_alarms()

    assert ["Aberto." in mail.text and "Resolvido." not in mail.text for mail in Mail.objects.all()] == [True]


def test_the_hold_itself_is_mailed(operator, hold, smtp):
    hold()

    mail_alarms()
    run_until_idle()

    assert Mail.objects.get().state == "sent"


def test_mail_that_fails_for_good_raises_one_alarm_and_no_loop(operator, clock, smtp):
    smtp.busy = True
    queue_mail(["a@example.com"], "Nota", "Texto")

    for _ in range(3):
        clock.run(days=2)
        mail_alarms()

    assert [alarm.kind for alarm in Alarm.objects.all()] == ["mail_failed"]
    assert [mail.state for mail in Mail.objects.all()] == ["failed", "failed"]
