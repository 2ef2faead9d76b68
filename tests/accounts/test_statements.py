import pytest
from django.db import IntegrityError, connection, transaction
from django.test.utils import CaptureQueriesContext

from accounts.models import Account
from accounts.statements import Select, insert, together, update, update_if

pytestmark = pytest.mark.usefixtures("database")
on_postgresql = pytest.mark.skipif(connection.vendor != "postgresql", reason="concerns PostgreSQL alone")
named = Select(lambda name: Account.objects.filter(name=name))


def names():
    return list(Account.objects.order_by("pk").values_list("name", flat=True))


@on_postgresql
def test_writes_that_go_together_are_one_statement_and_keep_their_order():
    with CaptureQueriesContext(connection) as queries, together():
        made = [insert(Account(name=name)) for name in "abc"]

    assert sum("INSERT" in query["sql"] for query in queries) == 1
    assert names() == list("abc")
    assert [each.pk for each in made] == [named(name).pk for name in "abc"]


def test_a_read_sees_the_writes_before_it_and_a_row_can_change_twice():
    account = insert(Account(name="a"))
    with together():
        update(account, name="b")
        update(account, active=False)
        assert not named("b").active
        insert(Account(name="c"))
        assert names() == ["b", "c"]


def test_a_failure_drops_the_writes_of_its_own_savepoint_and_no_others():
    with together():
        insert(Account(name="kept"))
        with pytest.raises(IntegrityError), transaction.atomic():
            insert(Account(name=None))
        with transaction.atomic():
            insert(Account(name="undone"))
            transaction.set_rollback(True)

    assert names() == ["kept"]


def test_a_conditional_update_changes_only_a_row_that_meets_the_condition():
    account = insert(Account(name="a"))

    assert update_if(account, "active", name="b", active=False)
    assert not update_if(account, "active", name="c")
    assert names() == ["b"]
