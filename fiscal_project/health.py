"""Probes for load balancers."""

from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.http import HttpRequest, JsonResponse

from accounts.models.heartbeats import queue_states


def alive(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


def ready(request: HttpRequest) -> JsonResponse:
    try:
        executor = MigrationExecutor(connection)
        pending = executor.migration_plan(executor.loader.graph.leaf_nodes())
    except DatabaseError:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    if pending:
        return JsonResponse({"status": "migrations are pending"}, status=503)
    return JsonResponse({"status": "ok"})


def workers(request: HttpRequest) -> JsonResponse:
    """For a monitor: alarms are mailed by the workers, so none tells that they have stopped."""
    queues = {
        each.queue: {
            "alive": not each.silent,
            "last_beat": each.last_beat,
            "oldest_due_seconds": round(each.backlog_age.total_seconds()),
        }
        for each in queue_states()
    }
    return JsonResponse(queues, status=200 if all(each["alive"] for each in queues.values()) else 503)
