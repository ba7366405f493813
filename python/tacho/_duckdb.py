"""The tables in DuckDB, which tells a PyArrow dataset which columns a query needs."""
import re
from collections.abc import Mapping, Sequence
from typing import Any

import duckdb
import pyarrow
import pyarrow.dataset

from ._traces import Table


class _Dataset(pyarrow.dataset.Dataset):  # type: ignore[misc]
    def __init__(self, table: Table) -> None:
        self._table = table

    @property
    def schema(self) -> Any:
        return pyarrow.RecordBatchReader.from_stream(self._table).schema

    def scanner(self, columns: Sequence[str] | None = None, filter: Any = None, **_options: Any) -> Any:
        names = self.schema.names
        # A filter does not list its columns, but its text has their names.
        needed = {*(columns or names), *re.findall(r"\w+", str(filter))}
        reader = pyarrow.RecordBatchReader.from_stream(self._table.select(*(name for name in names if name in needed)))
        return pyarrow.dataset.Scanner.from_batches(reader, columns=columns, filter=filter)


def connect(tables: Mapping[str, Table]) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect()
    for name, table in tables.items():
        connection.register(name, _Dataset(table))
    return connection
