"""Open traces, and their tables."""
import dataclasses
import glob
import os
import warnings
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING

from . import _library

if TYPE_CHECKING:
    import duckdb

TABLES = ("scopes", "frames", "counters", "instants", "samples", "hitches", "recordings")

PathName = str | os.PathLike[str]
Paths = PathName | Iterable[PathName]
Time = datetime | int

_EARLIEST, _LATEST = -2**63, 2**63 - 1


class DamageWarning(UserWarning):
    """A file is damaged or is no trace. All the rest is read."""


def _nanoseconds(time: Time | None, otherwise: int) -> int:
    if isinstance(time, datetime):
        since_1970 = time.astimezone(timezone.utc) - datetime(1970, 1, 1, tzinfo=timezone.utc)
        time = since_1970 // timedelta(microseconds=1) * 1000 + getattr(time, "nanosecond", 0)
    return otherwise if time is None else max(_EARLIEST, min(time, _LATEST))


@dataclasses.dataclass(frozen=True)
class Table:
    """A table that is decoded anew for whoever reads it, such as `pyarrow.table()`, DuckDB or `polars.DataFrame()`."""

    _traces: _library.OpenTraces = dataclasses.field(repr=False)
    name: str
    _columns: tuple[str, ...] | None = None
    _range: tuple[int, int, int] = (0, 0, 0)
    _dictionaries: bool = False

    def select(self, *columns: str) -> "Table":
        """Only these columns, which is quicker."""
        table = dataclasses.replace(self, _columns=columns)
        table.__arrow_c_stream__()  # raises for an unknown column
        return table

    def between(self, start: Time | None = None, end: Time | None = None) -> "Table":
        """Only the rows whose `wall_time` is in this range. A time is a datetime, or nanoseconds since 1970."""
        return dataclasses.replace(
            self, _range=(_library.WALL_TIME, _nanoseconds(start, _EARLIEST), _nanoseconds(end, _LATEST)))

    def between_ts(self, start: int | None = None, end: int | None = None) -> "Table":
        """Only the rows whose `ts` is in this range."""
        return dataclasses.replace(
            self, _range=(_library.TS, _nanoseconds(start, _EARLIEST), _nanoseconds(end, _LATEST)))

    def with_dictionaries(self) -> "Table":
        """Names and other repeated texts are dictionary-encoded, or categorical, which takes less memory."""
        return dataclasses.replace(self, _dictionaries=True)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        columns = None if self._columns is None else _library.strings(self._columns)
        options = _library.Options(columns, len(self._columns or ()), *self._range, self._dictionaries)
        return self._traces.stream(self.name, options)


class Traces:
    """What `tacho.open` returns. docs/tables.md lists each table's columns."""

    def __init__(self, paths: list[str], threads: int = 0) -> None:
        self._traces = _library.OpenTraces(paths, threads)
        self.scopes = self["scopes"]
        self.frames = self["frames"]
        self.counters = self["counters"]
        self.instants = self["instants"]
        self.samples = self["samples"]
        self.hitches = self["hitches"]
        self.recordings = self["recordings"]

    def __getitem__(self, table: str) -> Table:
        if table not in TABLES:
            raise KeyError(f"there is no table {table!r}; there are {', '.join(TABLES)}")
        return Table(self._traces, table)

    @property
    def damage(self) -> list[str]:
        """A sentence for each thing that is gone, which names its file. Reading may add to them."""
        return self._traces.damage()

    def connect(self) -> "duckdb.DuckDBPyConnection":
        """A DuckDB database with all the tables. A query decodes only the columns that it uses."""
        from ._duckdb import connect
        return connect({name: self[name] for name in TABLES})


def expand(paths: Paths) -> list[str]:
    """A path that exists is never taken for a pattern."""
    found: list[str] = []
    for path in [paths] if isinstance(paths, (str, os.PathLike)) else paths:
        path = os.fspath(path)
        matches = [path] if os.path.exists(path) else sorted(glob.glob(os.path.expanduser(path), recursive=True))
        if not matches:
            raise FileNotFoundError(f"{path}: there is no such file or folder")
        found += matches
    return found


def open(paths: Paths, *more: PathName, threads: int = 0) -> Traces:
    """Opens files, folders and patterns such as "traces/**/game*.tacho".

    Rotated files and snapshots of one recording are joined. Each damaged file gives a DamageWarning. `threads` is how
    many decode a table; 0 is one for each CPU.
    """
    if threads < 0:
        raise ValueError("threads must not be negative")
    traces = Traces(expand(paths) + expand(more), threads)
    for sentence in traces.damage:
        warnings.warn(sentence, DamageWarning, stacklevel=2)
    return traces
