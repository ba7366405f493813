"""Writes the result of a query as a table for the terminal, as CSV or as JSON. Recorded text stays text in each."""
import csv
import json
import math
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, TextIO

import pyarrow

MOST_TABLE_ROWS = 10_000


def printable(text: str) -> str:
    """Spells out control and bidirectional characters."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _plain(value: Any) -> Any:
    """DuckDB gives the sum of integers as a decimal."""
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _rows(reader: Any) -> Iterator[list[Any]]:
    for batch in reader:
        columns = [[None if pairs is None else dict(pairs) for pairs in column.to_pylist()]
                   if pyarrow.types.is_map(column.type) else column.to_pylist() for column in batch.columns]
        yield from ([_plain(value) for value in row] for row in zip(*columns))


def _text(value: Any) -> str:
    return json.dumps(value, default=str, ensure_ascii=False) if isinstance(value, (dict, list, bool)) else str(value)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)


def write_table(reader: Any, out: TextIO) -> None:
    lines = [[printable(name) for name in reader.schema.names]]
    rows = _rows(reader)
    lines += (["NULL" if value is None else printable(_text(value)) for value in row]
              for _, row in zip(range(MOST_TABLE_ROWS), rows))
    widths = [max(map(_width, column)) for column in zip(*lines)]
    kinds = (pyarrow.types.is_integer, pyarrow.types.is_floating, pyarrow.types.is_decimal)
    to_right = [any(is_kind(field.type) for is_kind in kinds) for field in reader.schema]
    for line in lines:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(line, widths)]
        cells = [gap + cell if right else cell + gap for cell, gap, right in zip(line, gaps, to_right)]
        print("  ".join(cells).rstrip(), file=out)
    if next(rows, None) is not None:
        print(f"and more than these {MOST_TABLE_ROWS:,} rows; --format csv gives all", file=out)


def write_csv(reader: Any, out: TextIO) -> None:
    def cell(value: Any) -> Any:
        if value is None or type(value) in (int, float):
            return value
        text = printable(_text(value)) if out.isatty() else _text(value).replace("\0", r"\x00")
        is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
        return "'" + text if is_formula else text

    writer = csv.writer(out)
    writer.writerow(map(cell, reader.schema.names))
    writer.writerows(map(cell, row) for row in _rows(reader))


def write_json(reader: Any, out: TextIO) -> None:
    for row in _rows(reader):
        print(json.dumps(dict(zip(reader.schema.names, row)), default=str), file=out)


WRITERS = {"table": write_table, "csv": write_csv, "json": write_json}
