"""A data source for Spark 4. Each executor needs this package, and the traces at the same paths.

    tacho.spark.register(spark, "traces/")
    spark.sql("SELECT name, count(*) FROM scopes GROUP BY name").show()
"""
import dataclasses
import json
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow
from pyspark.sql import SparkSession
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema

from . import _traces
from ._traces import TABLES, Paths, Traces

SPLIT_BYTES = 32 << 20

# Each split checks all of its files, so very many would spend most of their time on that.
_MOST_SPLITS = 256

# The rows of the others depend on all of a recording.
_SPLIT_TABLES = ("scopes", "counters", "instants", "samples")


@dataclasses.dataclass
class _Split(InputPartition):  # type: ignore[misc]
    files: list[str]
    start: int | None = None  # a range of `ts`
    end: int | None = None


@dataclasses.dataclass
class _FileSet:
    """Files that share recordings, and so must be read together."""

    files: set[str]
    size: int
    start: int
    end: int


def _file_sets(traces: Traces) -> list[_FileSet]:
    by_file: dict[str, _FileSet] = {}
    for row in pyarrow.table(traces.recordings.select("files", "bytes", "ts", "duration_ns")).to_pylist():
        joined = _FileSet(set(row["files"]), row["bytes"], row["ts"], row["ts"] + row["duration_ns"])
        for other in {id(by_file[file]): by_file[file] for file in row["files"] if file in by_file}.values():
            joined = _FileSet(joined.files | other.files, joined.size + other.size, min(joined.start, other.start),
                              max(joined.end, other.end))
        by_file |= dict.fromkeys(joined.files, joined)
    return list({id(each): each for each in by_file.values()}.values())


def _splits(traces: Traces, table: str, split_bytes: int) -> Iterator[_Split]:
    """Large recordings are divided by time, and small ones share a split."""
    small: list[str] = []
    small_size = 0
    for each in _file_sets(traces):
        count = min(-(-each.size // split_bytes), _MOST_SPLITS) if table in _SPLIT_TABLES else 1
        if count > 1:
            edges = [None, *(each.start + (each.end - each.start) * at // count for at in range(1, count)), None]
            yield from (_Split(sorted(each.files), start, end) for start, end in zip(edges, edges[1:]))
            continue
        if small and small_size + each.size > split_bytes:
            yield _Split(small)
            small, small_size = [], 0
        small += sorted(each.files)
        small_size += each.size
    if small:
        yield _Split(small)


class _Reader(DataSourceReader):  # type: ignore[misc]
    def __init__(self, paths: list[str], table: str, columns: Sequence[str], split_bytes: int) -> None:
        self.paths = paths
        self.table = table
        self.columns = columns
        self.split_bytes = split_bytes

    def partitions(self) -> list[_Split]:
        traces = Traces(self.paths)
        for sentence in traces.damage:
            print("tacho:", ascii(sentence)[1:-1], file=sys.stderr)
        return list(_splits(traces, self.table, self.split_bytes))

    def read(self, partition: _Split) -> Iterator[Any]:
        table = Traces(partition.files, threads=1)[self.table].select(*self.columns)
        yield from pyarrow.RecordBatchReader.from_stream(table.between_ts(partition.start, partition.end))


class TachoDataSource(DataSource):  # type: ignore[misc]
    """The format "tacho". Its options are `table` (default scopes), `columns` with commas, and `split_bytes`."""

    @classmethod
    def name(cls) -> str:
        return "tacho"

    def _paths(self) -> list[str]:
        paths = json.loads(self.options["paths"]) if "paths" in self.options else self.options.get("path")
        if not paths:
            raise ValueError("give load() the path of a trace or a folder")
        return [os.path.abspath(path) for path in _traces.expand(paths)]

    def schema(self) -> Any:
        table = Traces(self._paths())[self.options.get("table", "scopes")]
        if "columns" in self.options:
            table = table.select(*(column.strip() for column in self.options["columns"].split(",")))
        return from_arrow_schema(pyarrow.RecordBatchReader.from_stream(table).schema)

    def reader(self, schema: Any) -> _Reader:
        split_bytes = int(self.options.get("split_bytes", SPLIT_BYTES))
        if split_bytes <= 0:
            raise ValueError("split_bytes must be above 0")
        return _Reader(self._paths(), self.options.get("table", "scopes"), schema.names, split_bytes)


def register(spark: SparkSession, paths: Paths | None = None, split_bytes: int = SPLIT_BYTES) -> None:
    """Makes the format "tacho" known. With `paths`, each table also gets a view of its name."""
    spark.dataSource.register(TachoDataSource)
    if paths is None:
        return
    found = [os.path.abspath(path) for path in _traces.expand(paths)]
    traces = _traces.open(found)  # which warns of damage here, where the user sees it
    for table in TABLES:
        schema = from_arrow_schema(pyarrow.RecordBatchReader.from_stream(traces[table]).schema)
        reader = spark.read.format("tacho").schema(schema).options(table=table, split_bytes=split_bytes)
        reader.load(found).createOrReplaceTempView(table)
