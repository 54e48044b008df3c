"""Gives SQLite what its build for WASI lacks: locks, files in WAL mode, and local time. shim/sqlite.c has the first two."""

import _sqlite3
import datetime
import functools
from typing import Any

from _toolcell_shim import is_wal_in_the_way, lock_databases, replace_builtin

from .. import instance

_WAL_IN_THE_WAY = (
    "the database is in WAL mode, and another program has it open or has left changes in its -wal file. A cell cannot "
    "share that file; close the program, or run `PRAGMA journal_mode=DELETE` on the database with native SQLite"
)
_DATE_FUNCTIONS = ["date", "time", "datetime", "julianday", "unixepoch", "strftime"]


def _explain(error: Exception, *arguments: object) -> None:
    """SQLite lets a file system give only a number for its error."""
    Exception.__init__(error, *((f"{arguments[0]}: {_WAL_IN_THE_WAY}",) if is_wal_in_the_way() else arguments))


def _date_function(calculator: Any, name: str, *arguments: Any) -> Any:
    """Without this, the modifiers `localtime` and `utc` would give NULL. The rest is left to SQLite's own function."""

    def evaluate(function: str, *values: Any) -> Any:
        return calculator.execute(f"select {function}({', '.join('?' * len(values))})", values).fetchone()[0]

    format, steps = arguments[: name == "strftime"], list(arguments[name == "strftime" :])
    while places := [at for at, step in enumerate(steps) if at and str(step).lower() in ("localtime", "utc")]:
        so_far, is_to_local = (
            evaluate("strftime", "%Y-%m-%d %H:%M:%f", *steps[: places[0]]),
            steps[places[0]].lower() != "utc",
        )
        if so_far is None:
            return None
        given = datetime.datetime.fromisoformat(so_far).replace(tzinfo=datetime.UTC if is_to_local else None)
        shifted = given.astimezone(None if is_to_local else datetime.UTC).replace(tzinfo=None)
        steps[: places[0] + 1] = [shifted.isoformat(" ", "milliseconds")]
    return evaluate(name, *format, *steps)


def install() -> None:
    def connect(*arguments: Any, **options: Any) -> Any:
        connection = plain_connect(*arguments, **options)
        for name in _DATE_FUNCTIONS:
            function = functools.partial(_date_function, calculator, name)
            _sqlite3.Connection.create_function(connection, name, -1, function, deterministic=True)
        return connection

    calculator = _sqlite3.connect(":memory:", check_same_thread=False)
    plain_connect = replace_builtin(_sqlite3.connect, connect)
    _sqlite3.OperationalError.__init__ = _explain  # type: ignore[assignment, method-assign]
    instance.after_build.append(lambda: lock_databases(calculator))
