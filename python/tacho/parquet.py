"""Converts traces to a folder of Parquet files for each table. Converting again adds only what is new.

Each conversion writes a file named `part-RUN.parquet` in each table's folder. That of `recordings` comes last, and says
what has been converted; parts without it are what an interrupted conversion left. Where a recording has grown, the rows
that earlier parts have are left out by their ids. The unfinished rows of a recording that may still grow are in a file
of their own, `open-RECORDING.parquet`, so that they can be replaced when they finish.
"""
import contextlib
import fcntl
import os
import re
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.compute as compute
import pyarrow.dataset
import pyarrow.parquet

from ._traces import PathName, Traces

# A hitch is known by its time.
_ROW_IDS = {"scopes": "scope_id", "frames": "frame_id", "counters": "event_id", "instants": "event_id",
            "samples": "event_id", "hitches": "ts"}
_FINAL_ENDINGS = ("exit", "signal", "killed")

# Parquet is quicker to write for a column that cannot be null.
_NEVER_NULL = {"recording", "name", "category", "kind", "ts", "wall_time", "scope_id", "depth", "estimated", "args"}

# An event's time is computed anew for each file that holds it, and may differ by this many nanoseconds.
_TIME_SLACK = 1_000_000


def _plain(schema: Any) -> Any:
    return pyarrow.schema(field.with_type(pyarrow.string()) if pyarrow.types.is_dictionary(field.type) else field
                          for field in schema)


@contextlib.contextmanager
def _writer(path: Path, schema: Any) -> Iterator[Callable[[Any], object]]:
    """The file gets its name when it is complete. Readers of the folder ignore a name that starts with a dot."""
    partial = path.with_name(f".{path.name}")
    schema = pyarrow.schema(field.with_nullable(field.name not in _NEVER_NULL) for field in schema)
    numbers = [field.name for field in schema
               if pyarrow.types.is_integer(field.type) or pyarrow.types.is_timestamp(field.type)]
    texts = [field.name for field in schema if pyarrow.types.is_dictionary(field.type)]
    with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        with pyarrow.parquet.ParquetWriter(
                file, schema, compression="zstd", compression_level=1, store_schema=False,
                use_dictionary=texts + ["args.key_value.key", "args.key_value.value"],
                column_encoding=dict.fromkeys(numbers, "DELTA_BINARY_PACKED"),
                write_statistics=["ts", "wall_time"], write_batch_size=16384) as writer:
            yield lambda rows: writer.write_table(pyarrow.table(rows.columns, schema=schema))
    partial.replace(path)


def _write(path: Path, table: Any) -> None:
    with _writer(path, table.schema) as write:
        write(table)


def _is_in(column: Any, values: set[str]) -> Any:
    return compute.is_in(column, pyarrow.array(values, pyarrow.string()))


class _TableFolder:
    def __init__(self, folder: Path, row_id: str, grown: set[str], growing: set[str]) -> None:
        self.folder = folder
        self.row_id = row_id
        self.grown = grown  # recordings that earlier parts have some of
        self.growing = growing  # recordings whose unfinished rows may still finish
        self.earlier = pyarrow.dataset.dataset(sorted(folder.glob("part-*.parquet"))) if grown else None

    def unseen(self, rows: Any, parts: Any) -> Any:
        """The rows that none of these parts has."""
        if parts is None or not parts.files or rows.num_rows == 0:
            return rows
        times = compute.min_max(rows["ts"]).as_py()
        ts = pyarrow.dataset.field("ts")
        near = (ts >= times["min"] - _TIME_SLACK) & (ts <= times["max"] + _TIME_SLACK)
        seen = parts.to_table([self.row_id], filter=near & pyarrow.dataset.field(self.row_id).isin(rows[self.row_id]))
        return rows.filter(compute.invert(compute.is_in(rows[self.row_id], seen[self.row_id])))

    def add(self, reader: Any, name: str, unchanged: set[str]) -> int:
        part = self.folder / name
        count = 0
        unfinished = []
        with _writer(part, reader.schema) as write:
            for rows in reader:
                if unchanged:
                    rows = rows.filter(compute.invert(_is_in(rows["recording"], unchanged)))
                if self.growing and "duration_ns" in rows.schema.names and rows["duration_ns"].null_count > 0:
                    is_open = compute.and_(rows["duration_ns"].is_null(), _is_in(rows["recording"], self.growing))
                    unfinished.append(rows.filter(is_open).cast(_plain(rows.schema)))
                    rows = rows.filter(compute.invert(is_open))
                rows = self.unseen(rows, self.earlier)
                if rows.num_rows > 0:
                    write(rows)
                count += rows.num_rows
        if count == 0 and any(other != part for other in self.folder.glob("part-*.parquet")):
            part.unlink()  # one empty part stays, so that the table has its columns
        self.replace_unfinished(pyarrow.Table.from_batches(unfinished, _plain(reader.schema)))
        return count

    def replace_unfinished(self, unfinished: Any) -> None:
        for recording in self.grown | self.growing:
            path = self.folder / f"open-{recording}.parquet"
            rows = unfinished.filter(compute.equal(unfinished["recording"], recording))
            if path.exists():
                # The file in which an earlier one began may be gone by now.
                earlier = pyarrow.parquet.read_table(path, schema=rows.schema)
                is_known = compute.is_in(earlier[self.row_id], rows[self.row_id])
                rows = pyarrow.concat_tables([rows, earlier.filter(compute.invert(is_known))])
            if recording in self.grown:
                rows = self.unseen(rows.combine_chunks(), pyarrow.dataset.dataset(
                    sorted(self.folder.glob("part-*.parquet"))))
            if rows.num_rows > 0:
                _write(path, rows)
            else:
                path.unlink(missing_ok=True)


def _remove_leftovers(folder: Path) -> None:
    for table in (*_ROW_IDS, "recordings"):
        (folder / table).mkdir(exist_ok=True)
        for path in (folder / table).iterdir():
            is_ours = re.fullmatch(r"\.?(part|open)-[0-9a-f]{16}\.parquet", path.name)
            if is_ours and not path.name.startswith("open") and (
                    path.name.startswith(".") or not (folder / "recordings" / path.name).exists()):
                path.unlink()


def _version(recording: dict[str, Any]) -> tuple[Any, ...]:
    return recording["events"], recording["ts"], recording["duration_ns"], recording["ending"]


def _convert(traces: Traces, folder: Path, threads: int) -> dict[str, int]:
    _remove_leftovers(folder)
    lists = {path: pyarrow.parquet.read_table(path) for path in (folder / "recordings").glob("part-*.parquet")}
    fields = ["recording", "events", "ts", "duration_ns", "ending", "files"]
    known = {row["recording"]: _version(row) for rows in lists.values() for row in rows.select(fields).to_pylist()}
    recordings = pyarrow.table(traces.recordings)
    found = recordings.select(fields).to_pylist()
    changed = {row["recording"]: row for row in found if known.get(row["recording"]) != _version(row)}
    if not changed:
        return dict.fromkeys((*_ROW_IDS, "recordings"), 0)

    files = {file for row in changed.values() for file in row["files"]}
    # A merged file may hold a recording that has not changed.
    unchanged = {row["recording"] for row in found if files.intersection(row["files"])} - changed.keys()
    if len(changed) + len(unchanged) < len(found):
        traces = Traces(sorted(files), threads)
    grown = changed.keys() & known.keys()
    growing = {name for name, row in changed.items() if row["ending"] not in _FINAL_ENDINGS}
    part = f"part-{secrets.token_hex(8)}.parquet"
    counts = {}
    for table, row_id in _ROW_IDS.items():
        reader = pyarrow.RecordBatchReader.from_stream(traces[table].with_dictionaries())
        counts[table] = _TableFolder(folder / table, row_id, grown, growing).add(reader, part, unchanged)

    _write(folder / "recordings" / part, recordings.filter(_is_in(recordings["recording"], set(changed))))
    for path, rows in lists.items():
        is_replaced = _is_in(rows["recording"], grown)
        if compute.any(is_replaced).as_py():
            _write(path, rows.filter(compute.invert(is_replaced)))
    return counts | {"recordings": len(changed)}


def convert(traces: Traces, folder: PathName, threads: int = 0) -> dict[str, int]:
    """Returns how many rows each table has gained. Another conversion into the same folder waits for this one."""
    os.makedirs(folder, exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return _convert(traces, Path(folder), threads)
    finally:
        os.close(lock)
