"""Sharing a few database connections among many threads and processes."""

from django.db import connection, connections
from psycopg_pool.base import AttemptWithBackoff

# The pool sleeps 1, 2, 4... seconds after each dead connection that it meets, and has no option for that.
# After PostgreSQL restarts it holds a dozen, and a request would time out before it reached a live one.
AttemptWithBackoff.INITIAL_DELAY, AttemptWithBackoff.DELAY_BACKOFF = 0.05, 1.1


def release_connection() -> None:
    """Call before waiting on the network: hands this thread's connection back to the pool."""
    if connection.in_atomic_block:
        raise RuntimeError("Nothing may wait on the network inside a transaction.")
    if connection.vendor == "postgresql":
        connection.close()


def close_pools() -> None:
    """A pool's threads do not survive a fork, and a child that inherits it stalls."""
    for each in connections.all(initialized_only=True):
        each.close()
        if each.alias in getattr(each, "_connection_pools", ()):
            each.close_pool()  # type: ignore[attr-defined]
