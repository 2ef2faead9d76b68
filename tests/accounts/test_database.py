import pytest
from django.db import connection

from accounts.database import release_connection
from accounts.models import Account


@pytest.mark.skipif(connection.vendor != "postgresql", reason="only PostgreSQL has a pool")
def test_a_pool_full_of_dead_connections_still_serves_the_next_request(database):
    release_connection()
    idle = [connection.pool.getconn() for _ in range(8)]
    with connection.cursor() as cursor:
        for each in idle:
            cursor.execute("SELECT pg_terminate_backend(%s, 5000)", [each.info.backend_pid])
            connection.pool.putconn(each)
    release_connection()

    assert Account.objects.count() == 0
