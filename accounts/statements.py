"""SQL that is composed once, for the paths that every note takes.

The ORM spends several times longer composing a simple statement than the database spends running it. These
functions keep its models, fields and conversions, and skip only the composing. They send no model signals.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models import QuerySet
from django.db.models.query import get_related_populators
from psycopg import RawCursor

Row = TypeVar("Row", bound=models.Model)


@cache
def _numbered(sql: str) -> str:
    """With PostgreSQL's own placeholders, which spares psycopg from reading the text each time."""
    return sql % tuple(f"${position + 1}" for position in range(sql.count("%s")))


def _run(database: Any, sql: str, values: Sequence[Any], *, fetch: bool) -> list[Any]:
    if database.vendor == "postgresql":
        # Bound on the server, which lets psycopg prepare the statement and PostgreSQL keep its plan.
        database.ensure_connection()
        sql, cursor = _numbered(sql), database._prepare_cursor(RawCursor(database.connection))
    else:
        cursor = database.cursor()
    with cursor:  # on SQLite, one left to the garbage collector stalls racing writers
        cursor.execute(sql, values)
        return list(cursor.fetchall()) if fetch else []


class _Slot(models.Expression):
    """Stands for an argument while a query is composed."""

    def __init__(self, position: int) -> None:
        super().__init__()
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


class Select(Generic[Row]):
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
            get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS),  # type: ignore[call-arg]
        )

    def __call__(self, *arguments: Any) -> Row | None:
        """The first row, with its `select_related` rows."""
        sql, parameters, compiler, converters, names, populators = self._composed
        database = connections[DEFAULT_DB_ALIAS]
        if not database.features.has_native_uuid_field:
            arguments = tuple(each.hex if isinstance(each, UUID) else each for each in arguments)
        values = [arguments[each.position] if isinstance(each, _Slot) else each for each in parameters]
        for columns in compiler.apply_converters(_run(database, sql, values, fetch=True), converters):
            row: Row = compiler.klass_info["model"].from_db(DEFAULT_DB_ALIAS, names, columns[: len(names)])
            for populator in populators:
                populator.populate(columns, row)
            return row
        return None


@cache
def _insert_sql(model: type[models.Model]) -> tuple[str, list[Any]]:
    meta = model._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    returning = f' RETURNING "{meta.auto_field.column}"' if meta.auto_field else ""
    return (
        f'INSERT INTO "{meta.db_table}" ({columns}) VALUES ({", ".join(["%s"] * len(fields))}){returning}',
        fields,
    )


def insert(row: Row) -> Row:
    sql, fields = _insert_sql(type(row))
    database = connections[DEFAULT_DB_ALIAS]
    values = [field.get_db_prep_save(field.pre_save(row, True), database) for field in fields]
    for (pk,) in _run(database, sql, values, fetch=row._meta.auto_field is not None):
        row.pk = pk
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


@cache
def _update_sql(model: type[models.Model], names: tuple[str, ...]) -> tuple[str, list[Any]]:
    meta = model._meta
    fields: list[Any] = [meta.get_field(name) for name in names]
    assignments = ", ".join(f'"{field.column}" = %s' for field in fields)
    return f'UPDATE "{meta.db_table}" SET {assignments} WHERE "{meta.pk.column}" = %s', [*fields, meta.pk]


def update(row: models.Model, **changes: Any) -> None:
    """Set these fields to plain values, on the object and in the database."""
    for name, value in changes.items():
        setattr(row, name, value)
    sql, fields = _update_sql(type(row), tuple(changes))
    database = connections[DEFAULT_DB_ALIAS]
    values = [field.get_db_prep_save(getattr(row, field.attname), database) for field in fields]
    _run(database, sql, values, fetch=False)
