"""What the callers of every dialect share."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connections


def answered(response, status=200):
    """The JSON body, once the status is the expected one."""
    assert response.status_code == status, response.content.decode()
    return response.json()


def in_thread(pool, function, *args, **options):
    """Submit a call that closes its thread's database connection when it ends."""

    def run():
        try:
            return function(*args, **options)
        finally:
            connections.close_all()

    return pool.submit(run)


def at_once(calls):
    """The results of calls that start at one moment, each in its own thread."""
    start = Barrier(len(calls))

    def run(call):
        start.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return [future.result() for future in [in_thread(pool, run, call) for call in calls]]
