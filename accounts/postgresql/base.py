"""Django's PostgreSQL backend, with another check of the connections that its pool hands out.

The pool's own check costs a round trip each time, and sleeps ever longer between dead connections: after a
restart of the server, the first request would wait half a minute for it.
"""

import select
import time
from typing import Any

import psycopg
from django.db.backends.postgresql import base, operations

# A server that closes a connection says so. One that vanished is only found out by asking.
TRUSTED_SECONDS = 5


class DatabaseOperations(operations.DatabaseOperations):
    def last_executed_query(self, cursor: Any, sql: str, params: Any) -> str:
        """psycopg keeps no text of a statement that it had prepared."""
        return super().last_executed_query(cursor, sql, params) or sql


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = DatabaseOperations

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        while True:
            connection = super().get_new_connection(conn_params)
            if not self.pool or _is_alive(connection):
                return connection
            connection.close()
            self.pool.putconn(connection)


def _is_alive(connection: Any) -> bool:
    now, last_taken = time.monotonic(), getattr(connection, "taken_at", 0)
    connection.taken_at = now
    try:
        socket = select.poll()
        socket.register(connection.fileno(), select.POLLIN)
        if socket.poll(0) or now - last_taken > TRUSTED_SECONDS:
            connection.execute("")
    except psycopg.Error:
        return False
    return True
