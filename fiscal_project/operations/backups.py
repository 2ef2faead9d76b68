"""One consistent file from a running installation, and an installation from that file."""

import os
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from django.core.management.base import CommandError
from django.db import connection
from psycopg import pq
from psycopg.conninfo import make_conninfo

from accounts import holds
from accounts.encryption import unreadable_columns
from accounts.models import Installation
from fiscal_project.operations.copies import watch_for_copy
from fiscal_project.processes.services import ensure_database_answers, prepare_database

SIGNATURES = {"sqlite": b"SQLite format 3\0", "postgresql": b"PGDMP"}
TABLE = Installation._meta.db_table


def back_up(target: Path) -> None:
    """The file is private, and appears whole or not at all."""
    ensure_database_answers()
    if TABLE not in connection.introspection.table_names():
        raise CommandError("This database holds no installation. Check DATA_DIR and DATABASE_URL.")
    if target.exists():
        raise CommandError(f"{target} exists, and is left as it is. Name a new file.")
    watch_for_copy()  # which also dates the backup
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".carimbo-") as folder:
        draft = Path(folder, "backup")
        draft.touch(0o600)
        if connection.vendor == "sqlite":
            _copy_sqlite(draft)
        else:
            _run("pg_dump", "--format=custom", f"--file={draft}")
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.rename(target)


def restore(source: Path) -> None:
    """Into an empty database, which is then migrated and held."""
    with source.open("rb") as file:
        if not file.read(16).startswith(SIGNATURES[connection.vendor]):
            raise CommandError(f"{source} is not a backup of a {connection.display_name} installation.")
    ensure_database_answers()
    if connection.introspection.table_names():
        raise CommandError(
            "The database is not empty, and is left as it is. Point DATA_DIR or DATABASE_URL at a new one."
        )
    if connection.vendor == "sqlite":
        _restore_sqlite(source)
    else:
        if f" {TABLE} " not in _run("pg_restore", "--list", str(source)):
            raise CommandError(f"{source} holds no Carimbo installation.")
        _run("pg_restore", "--single-transaction", "--no-owner", "--no-acl", str(source.resolve()))
    prepare_database()
    holds.hold("Este banco de dados foi restaurado de uma cópia de segurança.")


def ensure_keys_open_everything() -> None:
    if columns := unreadable_columns():
        raise CommandError(
            f"ENCRYPTION_KEYS cannot open {', '.join(columns)}. Add the keys that were in use when the backup "
            "was made (on SQLite, the file encryption_keys in DATA_DIR), then run `carimbo resume`."
        )


def _copy_sqlite(draft: Path) -> None:
    with closing(sqlite3.connect(draft, isolation_level=None)) as copy:
        connection.connection.backup(copy)
        copy.execute("PRAGMA journal_mode=DELETE")
        # So that it is held even when it is put in place by hand.
        copy.execute(f"UPDATE {TABLE} SET place = json_object('inode', 'none')")


def _restore_sqlite(source: Path) -> None:
    try:
        with closing(sqlite3.connect(f"{source.resolve().as_uri()}?mode=ro", uri=True)) as backup:
            if (verdict := backup.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
            backup.execute(f"SELECT 1 FROM {TABLE}")
            backup.backup(connection.connection)
    except sqlite3.DatabaseError as error:
        raise CommandError(f"{source} is damaged, or holds no Carimbo installation: {error}") from None


def _run(program: str, *arguments: str) -> str:
    """The password travels in the environment, which other users cannot list."""
    understood = {option.keyword.decode() for option in pq.Conninfo.get_defaults()}
    address = {
        name: value for name, value in connection.get_connection_params().items() if name in understood
    }
    password = {"PGPASSWORD": address.pop("password")} if "password" in address else {}
    command = [program, "--no-password", f"--dbname={make_conninfo(**address)}", *arguments]
    try:
        done = subprocess.run(command, env=os.environ | password, capture_output=True, text=True)
    except FileNotFoundError:
        raise CommandError(
            f"Install {program}, of the server's version of PostgreSQL or a later one."
        ) from None
    if done.returncode:
        raise CommandError(f"{program} failed: {done.stderr.strip()}")
    return done.stdout
