"""What `serve` and `demo` start."""

import psycopg
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection
from django_q.models import Schedule

from accounts.database import close_pools
from accounts.work.jobs import QUEUES, Sweep, all_sweeps
from fiscal_project.operations.copies import watch_for_copy
from fiscal_project.processes.supervisor import Child

MIGRATION_LOCK = 0x43415249


def web(bind: str, processes: int) -> Child:
    return Child(["web", "--bind", bind, "--processes", str(processes)])


def clusters() -> list[Child]:
    patience = settings.WORKER_STALL_SECONDS
    return [Child(["qcluster"], {"Q_CLUSTER_NAME": queue}, stalled_after=patience) for queue in QUEUES]


def ensure_database_answers() -> None:
    if connection.vendor == "postgresql":
        try:
            psycopg.connect(**connection.get_connection_params()).close()  # the pool would hide why
        except psycopg.OperationalError as error:
            raise ImproperlyConfigured(f"The database does not answer: {error}") from None


def prepare_database() -> None:
    """Migrate, and schedule the sweeps. Machines that start together take turns."""
    ensure_database_answers()
    try:
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        call_command("migrate", interactive=False, verbosity=0)
        _schedule_sweeps()
        watch_for_copy()
    except OperationalError as error:
        raise ImproperlyConfigured(f"The database does not answer: {error}") from None
    finally:
        close_pools()  # which ends the lock


def _schedule_sweeps() -> None:
    declared = [*all_sweeps(), Sweep(watch_for_copy, minutes=1)]
    sweeps = {each.name: each for each in declared}
    Schedule.objects.exclude(name__in=sweeps).delete()
    for name, sweep in sweeps.items():
        timing = {"schedule_type": Schedule.MINUTES, "minutes": sweep.minutes, "cluster": sweep.queue}
        call = {"func": "accounts.work.jobs.run_sweep", "args": repr((name,))}
        Schedule.objects.update_or_create(name=name, defaults=call | timing)
