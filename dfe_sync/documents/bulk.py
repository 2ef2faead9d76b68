"""Inserting a page of rows. `bulk_create` takes longer to compose its SQL than the page takes to parse."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models

from accounts.ids import new_id

# SQLite has no such types, so their fields convert them.
_CONVERTED = (models.UUIDField, models.DateTimeField, models.DecimalField)


def consecutive_ids() -> Iterator[UUID]:
    """One call for randomness serves a whole page."""
    return (UUID(int=number) for number in count(new_id().int))


@cache
def _blank(model: type[models.Model]) -> dict[str, Any]:
    fields = model._meta.concrete_fields
    return {
        field.attname: None if field.has_default() and callable(field.default) else field.get_default()
        for field in fields
    }


def build[Row: models.Model](model: type[Row], **columns: Any) -> Row:
    """Much faster than keyword arguments. Give every column whose default is computed."""
    return model(*(_blank(model) | columns).values())


def insert_all(rows: Sequence[models.Model]) -> None:
    """Rows of one model, which have their ids already and no automatic or JSON fields."""
    if not rows:
        return
    database, meta = connections[DEFAULT_DB_ALIAS], rows[0]._meta
    fields = meta.concrete_fields
    target = '"{}" ("{}")'.format(meta.db_table, '", "'.join(str(field.column) for field in fields))
    table = [list(values) for values in map(attrgetter(*(field.attname for field in fields)), rows)]
    with database.cursor() as cursor, database.wrap_database_errors:
        if database.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN (FORMAT BINARY)") as copy:
                copy.set_types([str(field.db_type(database)).partition("(")[0] for field in fields])
                for values in table:
                    copy.write_row(values)
        else:
            for position, field in enumerate(fields):
                if isinstance(getattr(field, "target_field", field), _CONVERTED):
                    for values in table:
                        values[position] = field.get_db_prep_save(values[position], database)
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(fields))})", table)
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
