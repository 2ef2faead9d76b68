"""Sharing a few database connections among many threads and processes."""

from django.db import connection, connections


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
