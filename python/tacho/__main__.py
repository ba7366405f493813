"""python -m tacho: SQL over traces, and their conversion to Parquet."""
import argparse
import signal
import sys

from ._library import TraceError
from ._traces import TABLES, Traces, expand

EXIT_UNUSABLE, EXIT_DAMAGED = 2, 3


def tell(message: object) -> None:
    for line in str(message).split("\n"):
        print("tacho:", "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line), file=sys.stderr)


def run_sql(traces: Traces, arguments: argparse.Namespace) -> None:
    import duckdb
    import pyarrow

    from ._results import WRITERS
    try:
        result = traces.connect().sql(arguments.query)
        if result is not None:
            WRITERS[arguments.format](pyarrow.RecordBatchReader.from_stream(result), sys.stdout)
    except (duckdb.Error, pyarrow.ArrowException) as error:
        raise TraceError(error) from error


def run_parquet(traces: Traces, arguments: argparse.Namespace) -> None:
    from .parquet import convert
    added = ", ".join(f"{count:,} {table}" for table, count in convert(traces, arguments.output).items() if count > 0)
    tell(f"added {added}" if added else "nothing is new")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m tacho", description=f"The tables are {', '.join(TABLES)}.",
        epilog="Exit status: 0 done; 2 bad usage or nothing readable; 3 a trace is damaged, and the rest was read.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    sql = commands.add_parser(
        "sql", help="run a query in DuckDB",
        epilog="Example: python -m tacho sql 'SELECT host, count(*) FROM hitches GROUP BY 1' traces/")
    sql.add_argument("query", metavar="QUERY")
    sql.add_argument("--format", choices=["table", "csv", "json"], default="table", help="json is an object a line")
    sql.set_defaults(run=run_sql)
    parquet = commands.add_parser("parquet", help="add what is new to a folder of Parquet files for each table",
                                  epilog="Example: python -m tacho parquet traces/ -o tables/")
    parquet.add_argument("-o", "--output", metavar="DIR", required=True)
    parquet.set_defaults(run=run_parquet)
    for command in sql, parquet:
        command.add_argument("traces", metavar="TRACES", nargs="+", help="files, folders or patterns")
    return parser


def main() -> int:
    for number in signal.SIGPIPE, signal.SIGINT:
        signal.signal(number, signal.SIG_DFL)
    arguments = make_parser().parse_args()
    try:
        traces = Traces(expand(arguments.traces))
        arguments.run(traces, arguments)
    except ModuleNotFoundError as error:
        tell(f"this needs the package {error.name}: pip install {error.name}")
        return EXIT_UNUSABLE
    except (TraceError, OSError) as error:
        tell(error)
        return EXIT_UNUSABLE
    for sentence in traces.damage:
        tell(sentence)
    return EXIT_DAMAGED if traces.damage else 0


if __name__ == "__main__":
    sys.exit(main())
