"""Noticing that the database is a copy, or an older version of itself."""

import logging
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from django.db import DatabaseError, connection, transaction
from django.utils import timezone

from accounts import holds
from accounts.database import close_pools
from accounts.models import Installation

COPIED = "Este banco de dados foi restaurado ou copiado de outro lugar."
# A standby keeps all three. pg_upgrade keeps the table's oid alone; a dump keeps none.
POSTGRES_PLACE = """
    SELECT system_identifier::text, (SELECT oid FROM pg_database WHERE datname = current_database()),
           %s::regclass::oid, current_setting('server_version_num')::int / 10000
    FROM pg_control_system()
"""

logger = logging.getLogger(__name__)


def watch_for_copy() -> None:
    """Hold production if the database has moved or gone back in time. Runs at each start, and every minute."""
    holds.installation()
    with transaction.atomic():
        row, here = Installation.objects.select_for_update().get(), _place()
        if not row.held_since:
            if (row.place and has_moved(row.place, here)) or _went_back(row):
                holds.hold(COPIED)
            else:
                row.current_at = max(row.current_at, timezone.now())
        row.place = here
        row.save(update_fields=["place", "current_at"])
    if connection.vendor == "sqlite":
        # After the commit, so that the mark is never ahead of a database that was left alone.
        _mark().write_text(row.current_at.isoformat())


def watch_before_forking() -> None:
    try:
        watch_for_copy()
    except DatabaseError as error:
        logger.error("Whether the database is a copy could not be checked: %s", error)
    finally:
        close_pools()


def has_moved(before: dict[str, Any], now: dict[str, Any]) -> bool:
    if "version" in before and before["version"] < now.get("version", 0):
        return bool(before["table"] != now["table"])
    return before != now


def _place() -> dict[str, Any]:
    if connection.vendor == "sqlite":
        # Not the device, whose number may change at a reboot, nor the path: a moved file is no copy.
        return {"inode": Path(connection.settings_dict["NAME"]).stat().st_ino}
    with connection.cursor() as cursor:
        cursor.execute(POSTGRES_PLACE, [Installation._meta.db_table])
        return dict(zip(("cluster", "database", "table", "version"), cursor.fetchone(), strict=True))


def _mark() -> Path:
    return Path(f"{connection.settings_dict['NAME']}-seen")


def _went_back(row: Installation) -> bool:
    """An older SQLite file copied over the database keeps its inode, but is behind the mark beside it."""
    if connection.vendor == "sqlite":
        with suppress(FileNotFoundError, ValueError):
            return datetime.fromisoformat(_mark().read_text()) > row.current_at
    return False
