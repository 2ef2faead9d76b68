"""SQL that is composed once, for the paths that every note takes.

The ORM spends several times longer composing a simple statement than the database spends running it. These
functions keep its models, fields and conversions, and skip only the composing. They send no model signals.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any, NamedTuple
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models, transaction
from django.db.models import QuerySet
from django.db.models.query import get_related_populators
from psycopg import RawCursor


@cache
def _numbered(sql: str) -> str:
    """With PostgreSQL's own placeholders, which spares psycopg from reading the text each time."""
    return sql % tuple(f"${position + 1}" for position in range(sql.count("%s")))


def _run(database: Any, sql: str, values: Sequence[Any]) -> list[Any]:
    if database.vendor != "postgresql":
        with database.cursor() as cursor:  # one left to the garbage collector stalls racing writers
            cursor.execute(sql, values)
            return list(cursor.fetchall())
    # Bound on the server, which lets psycopg prepare the statement and PostgreSQL keep its plan. A cursor that
    # runs the same statement again also keeps its adapters.
    database.ensure_connection()
    cursors = vars(database.connection).setdefault("kept_cursors", {})
    cursor = cursors.get(sql) or cursors.setdefault(sql, RawCursor(database.connection))
    database._prepare_cursor(cursor).execute(_numbered(sql), values)
    return list(cursor.fetchall())


class _Slot(models.Expression):
    """Stands for an argument while a query is composed."""

    def __init__(self, position: int) -> None:
        super().__init__()
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


class Select[Row: models.Model]:
    """`Select(lambda code: Model.objects.filter(code=code))` is then called with the code.

    Arguments are text, integers or UUIDs, each compared with a column.
    """

    def __init__(self, build: Callable[..., QuerySet[Row]]) -> None:
        self._build = build

    @cached_property
    def _composed(self) -> tuple[Any, ...]:
        slots = [_Slot(position) for position in range(self._build.__code__.co_argcount)]
        compiler: Any = self._build(*slots).query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        own = compiler.klass_info["select_fields"]
        return (
            sql,
            parameters,
            compiler,
            compiler.get_converters([column[0] for column in compiler.select]),
            [compiler.select[index][0].target.attname for index in own],
            get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS, models.FETCH_ONE),
        )

    def __call__(self, *arguments: Any) -> Row | None:
        """The first row."""
        return next(self.rows(*arguments), None)

    def rows(self, *arguments: Any) -> Iterator[Row]:
        """Each with its `select_related` rows."""
        sql, parameters, compiler, converters, names, populators = self._composed
        database = connections[DEFAULT_DB_ALIAS]
        if not database.features.has_native_uuid_field:
            arguments = tuple(each.hex if isinstance(each, UUID) else each for each in arguments)
        values = [arguments[each.position] if isinstance(each, _Slot) else each for each in parameters]
        for columns in compiler.apply_converters(_run(database, sql, values), converters):
            row: Row = compiler.klass_info["model"].from_db(DEFAULT_DB_ALIAS, names, columns[: len(names)])
            for populator in populators:
                populator.populate(columns, row)
            yield row


class _Write(NamedTuple):
    row: models.Model
    sql: str  # returns the row's key
    values: list[Any]
    inserts: bool

    def done(self, pk: Any) -> None:
        if self.inserts and self.row._meta.auto_field:
            self.row.pk = pk


@cache
def _joined(*statements: str) -> str:
    steps = ", ".join(f"step{n} AS ({sql})" for n, sql in enumerate(statements))
    return f"WITH {steps} SELECT {', '.join(f'(TABLE step{n})' for n in range(len(statements)))}"


class _HeldWrites:
    """An execute wrapper: whatever statement could tell that they are held sends them first."""

    def __init__(self, database: Any) -> None:
        self.database = database
        self.writes: list[_Write] = []

    def add(self, write: _Write) -> None:
        # The parts of one statement do not see each other's rows.
        if any(
            type(each.row) is type(write.row) and not (each.inserts and write.inserts) for each in self.writes
        ):
            self.send()
        self.writes.append(write)

    def send(self) -> None:
        writes, self.writes = self.writes, []
        if writes:
            values = [value for each in writes for value in each.values]
            [keys] = _run(self.database, _joined(*(each.sql for each in writes)), values)
            for write, pk in zip(writes, keys, strict=True):
                write.done(pk)

    def __call__(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        if not sql.startswith("SELECT") or any(each.row._meta.db_table in sql for each in self.writes):
            self.send()
        return execute(sql, *rest)


def _held_writes(database: Any) -> _HeldWrites | None:
    return next((each for each in database.execute_wrappers if isinstance(each, _HeldWrites)), None)


@contextmanager
def together() -> Iterator[None]:
    """A transaction, or part of one, whose `insert`s and `update`s reach PostgreSQL as one statement.

    Their errors, and the keys that the database gives, may therefore come only at the block's end.
    """
    database = connections[DEFAULT_DB_ALIAS]
    with transaction.atomic(savepoint=False):
        if database.vendor != "postgresql" or _held_writes(database):
            yield
            return
        held = _HeldWrites(database)
        with database.execute_wrapper(held):
            yield
            held.send()


def _write(database: Any, write: _Write) -> None:
    if held := _held_writes(database):
        held.add(write)
    else:
        for (pk,) in _run(database, write.sql, write.values):
            write.done(pk)


@cache
def _insert_sql(model: type[models.Model]) -> tuple[str, list[Any]]:
    meta = model._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns, slots = ", ".join(f'"{field.column}"' for field in fields), ", ".join(["%s"] * len(fields))
    return f'INSERT INTO "{meta.db_table}" ({columns}) VALUES ({slots}) RETURNING "{meta.pk.column}"', fields


def insert[Row: models.Model](row: Row) -> Row:
    sql, fields = _insert_sql(type(row))
    database = connections[DEFAULT_DB_ALIAS]
    values = [field.get_db_prep_save(field.pre_save(row, True), database) for field in fields]
    _write(database, _Write(row, sql, values, inserts=True))
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


@cache
def _update_sql(model: type[models.Model], names: tuple[str, ...], condition: str) -> tuple[str, list[Any]]:
    meta = model._meta
    fields: list[Any] = [meta.get_field(name) for name in names]
    assignments, pk = ", ".join(f'"{field.column}" = %s' for field in fields), f'"{meta.pk.column}"'
    sql = f'UPDATE "{meta.db_table}" SET {assignments} WHERE {pk} = %s AND {condition} RETURNING {pk}'
    return sql, [*fields, meta.pk]


def _update(database: Any, row: models.Model, changes: dict[str, Any], condition: str = "TRUE") -> _Write:
    for name, value in changes.items():
        setattr(row, name, value)
    sql, fields = _update_sql(type(row), tuple(changes), condition)
    values = [field.get_db_prep_save(getattr(row, field.attname), database) for field in fields]
    return _Write(row, sql, values, inserts=False)


def update(row: models.Model, **changes: Any) -> None:
    """Set these fields to plain values, on the object and in the database."""
    database = connections[DEFAULT_DB_ALIAS]
    _write(database, _update(database, row, changes))


def update_if(row: models.Model, condition: str, **changes: Any) -> bool:
    """As `update`, but the stored row changes only if it meets the SQL `condition`. Answers whether it did."""
    database = connections[DEFAULT_DB_ALIAS]
    write = _update(database, row, changes, condition)
    return bool(_run(database, write.sql, write.values))
