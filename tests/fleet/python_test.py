#!/usr/bin/python3
"""The Python package, and the exports that need other people's readers.

It runs in the interpreter that TACHO_TEST_PYTHON names, if any. A case is skipped where that lacks a package.
"""
import csv
import gzip
import importlib
import importlib.util
import io
import json
import os
import random
import re
import shutil
import subprocess
import sys
import warnings
from datetime import datetime
from pathlib import Path
from typing import Any

from tests.fleet.bed import PACKAGE, TACHO, main, record, record_fleet, record_in_pieces, totals
from tests.support.script import ROOT, ask, by_name, json_lines, run, skip

TOTALS = """SELECT name, count(duration_ns), sum(duration_ns - repeated_ns), sum(self_ns) FROM scopes
            WHERE kind != 'work' GROUP BY name HAVING count(duration_ns) > 0"""


def need(*modules: str) -> list[Any]:
    for module in modules:
        if module != "tacho" and not importlib.util.find_spec(module.split(".")[0]):
            skip(f"the Python package {module} is missing")
    return [importlib.import_module(module) for module in modules]


def package(*arguments: str | Path, status: int = 0) -> "subprocess.CompletedProcess[str]":
    done = subprocess.run([sys.executable, "-m", "tacho", *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == status, done
    return done


def reported(trace: Path) -> dict[str, tuple[int, ...]]:
    return {name: figures[:3] for name, figures in totals(trace).items() if figures[0] > 0}


def by_first(rows: list[Any]) -> dict[str, tuple[int, ...]]:
    return {row[0]: tuple(row[1:]) for row in rows}


def record_mixed(folder: Path) -> Path:
    record_fleet(folder)
    (folder / "traces/game").mkdir()
    shutil.move(record_in_pieces(folder / "traces/game"), folder / "game.tacho")
    return folder / "traces"


def agrees_with_report(folder: Path) -> None:
    tacho, _, _ = need("tacho", "duckdb", "pyarrow")
    traces = record_mixed(folder)
    sql = tacho.open(traces).connect().sql
    assert by_first(sql(TOTALS).fetchall()) == reported(traces)
    report = ask("report", traces)
    for name, row in by_name(report["scopes"]).items():
        if name in ("request", "look up", "present", "draw"):
            assert sql("SELECT sum(running_ns), sum(preempted_ns), sum(blocked_ns), max(duration_ns) FROM scopes "
                       f"WHERE kind != 'work' AND name = '{name}'").fetchone() == tuple(
                           row[key] for key in ("running_ns", "preempted_ns", "blocked_ns", "max_ns")), name
    frames = by_name(report["frames"])["main"]
    assert sql("SELECT count(*), sum(duration_ns), sum(idle_ns), max(number), min(args['level']) FROM frames"
               ).fetchone() == (frames["count"], frames["total_ns"], frames["idle_ns"], 398, "harbour")
    assert sql("SELECT count(*), max(value), sum(integer_value) FROM counters WHERE name = 'served'").fetchone() == (
        600, 199, 3 * sum(range(200)))
    assert sql("SELECT DISTINCT scope, args['severity'], thread FROM instants WHERE name = 'message'").fetchall() == [
        ("request", "info", "handler")]
    assert sql("SELECT host, metadata['build'], pid FROM recordings WHERE host LIKE 'web%' ORDER BY 1").fetchall() == [
        ("web-1", "1.3", 1), ("web-2", "1.4", 1), ("web-3", "1.4", 1)]

    assert sql("SELECT count(*) = count(DISTINCT scope_id) FROM scopes").fetchone() == (True,)
    assert set(sql("""SELECT DISTINCT parent.name, child.name, child.depth - parent.depth, child.ts >= parent.ts
                      FROM scopes child LEFT JOIN scopes parent ON child.parent_id = parent.scope_id
                      WHERE child.name = 'descend'""").fetchall()) == {
                          (parent, "descend", 1, True) for parent in ("descend", "update", "request")}
    worst = ask("explain", traces, "request")["slowest"][0]
    assert sql("SELECT id, epoch_us(wall_time), root_scope, root_thread, excess_ns FROM hitches WHERE name = 'request' "
               "ORDER BY excess_ns DESC").fetchone() == (
                   worst["id"][2:].zfill(32), worst["wall_time_ns"] // 1000, "compact", "janitor", worst["excess_ns"])


def is_read_by_each_library(folder: Path) -> None:
    tacho, duckdb, pyarrow, polars, pandas = need("tacho", "duckdb", "pyarrow", "polars", "pandas")
    record_fleet(folder)
    record(folder / "traces/game.tacho", "game", 100, 300, 0)
    record(folder / "traces/burn.tacho", "burn", TACHO_COLLECT="PROFILE")
    traces = tacho.open([folder / "traces/game.tacho", f"{folder}/traces/web-*"], f"{folder}/**/bur?.tacho")
    for name in tacho.TABLES:
        table = traces[name]
        whole = pyarrow.table(table)
        whole.validate(full=True)
        encoded = pyarrow.table(table.with_dictionaries())
        encoded.validate(full=True)
        assert encoded.cast(whole.schema).equals(whole) and whole.num_rows > 0, name
        assert len(duckdb.from_arrow(table).select("recording").fetchall()) == whole.num_rows
        assert polars.DataFrame(table).shape == pandas.DataFrame.from_arrow(table).shape == whole.shape
    scopes = traces.scopes.select("duration_ns", "name")
    joined = duckdb.sql("SELECT count(*) FROM scopes a JOIN scopes b USING (name) WHERE name = 'compact'")
    assert joined.fetchone() == (4,)
    assert pyarrow.table(scopes).column_names == ["duration_ns", "name"]
    samples = pyarrow.table(traces.samples).to_pylist()
    assert any(row["scope"] == "burning" and any("burn" in name for name in row["stack"]) for row in samples)


def reads_ranges_alike(folder: Path) -> None:
    """Ranges that cover a recording have each row once, as the whole table has it."""
    tacho, pyarrow = need("tacho", "pyarrow")
    record(folder / "traces/game.tacho", "game", 200, 300, 100)
    record(folder / "traces/server.tacho", "server", 20000, 20, 0)
    choose = random.Random(1)
    for path in (folder / "traces").iterdir():
        traces = tacho.open(path)
        for name, row_id in ("scopes", "scope_id"), ("frames", "frame_id"), ("counters", "event_id"):
            whole = pyarrow.table(traces[name]).sort_by(row_id)
            times = sorted(choose.sample(whole["ts"].to_pylist(), min(whole.num_rows, 5)))
            parts = [pyarrow.table(traces[name].between_ts(start, end))
                     for start, end in zip([None, *times], [*times, None])]
            assert pyarrow.concat_tables(parts).sort_by(row_id).equals(whole), (path, name)
    everything = tacho.open(folder / "traces")
    start = datetime.fromisoformat(ask("report", folder / "traces/server.tacho")["start_wall_time"][:26] + "+00:00")
    assert "update" not in pyarrow.table(everything.scopes.between(start))["name"].unique().to_pylist()
    assert pyarrow.table(everything.scopes.between(end=start)).num_rows == pyarrow.table(
        tacho.open(folder / "traces/game.tacho").scopes).num_rows


def converts_only_what_is_new(folder: Path) -> None:
    tacho, duckdb, _ = need("tacho", "duckdb", "pyarrow")
    traces, arrived, tables = record_mixed(folder), folder / "arrived", folder / "tables"
    arrived.mkdir()

    def files() -> dict[Path, int]:
        return {path: path.stat().st_mtime_ns for path in tables.rglob("part-*") if path.parent.name != "recordings"}

    def game_order(path: Path) -> tuple[bool, bool, str]:
        return not path.name.startswith("snapshot"), path.name == "game.tacho", path.name

    pieces = sorted((traces / "game").glob("*.tacho"), key=game_order)
    for number, trace in enumerate([*pieces[:2], *traces.glob("web-*/*"), *pieces[2:]]):
        shutil.copy(trace, arrived / f"{number}.tacho")
        before = files()
        if number == 3:
            (tables / "scopes/part-0123456789abcdef.parquet").write_text("an interrupted conversion left this")
            (arrived / "0.tacho").unlink()
        package("parquet", arrived, "-o", tables)
        assert before.items() <= files().items()
    before = {path: path.stat().st_mtime_ns for path in tables.rglob("*")}
    assert "nothing is new" in package("parquet", traces, "-o", tables).stderr
    assert before == {path: path.stat().st_mtime_ns for path in tables.rglob("*")}

    direct, converted = tacho.open(traces).connect(), duckdb.connect()
    for name in tacho.TABLES:
        converted.register(name, converted.read_parquet(f"{tables}/{name}/*.parquet"))
        assert converted.sql(f"DESCRIBE {name}").fetchall() == direct.sql(f"DESCRIBE {name}").fetchall()
    for query in ["SELECT name, kind, count(*), count(duration_ns), count(DISTINCT scope_id) FROM scopes GROUP BY ALL",
                  *(f"SELECT recording, count(*) FROM {name} GROUP BY 1" for name in {*tacho.TABLES} - {"hitches"})]:
        assert set(converted.sql(query).fetchall()) == set(direct.sql(query).fetchall()), query
    package("parquet", traces, "-o", folder / "at once")
    converted.register("scopes", converted.read_parquet(f"{folder}/at once/scopes/*.parquet"))
    assert by_first(converted.sql(TOTALS).fetchall()) == reported(traces)


def keeps_text_as_text(folder: Path) -> None:
    need("duckdb", "pyarrow")
    trace = folder / "it's [odd].tacho"
    record(trace, "odd")
    query = "SELECT name, args, wall_time FROM scopes"
    assert r"=1+1 \x1b[31m" in package("sql", query, trace).stdout
    (row,) = csv.DictReader(io.StringIO(package("sql", query, trace, "--format", "csv").stdout))
    assert row["name"] == "'=1+1 \x1b[31m\ufffd" and json.loads(row["args"]) == {"twice": "2", "null": None}
    query = "SELECT value, integer_value FROM counters WHERE name = 'large'"
    rows = json_lines(package("sql", query, trace, "--format", "json").stdout)
    assert rows == [{"value": 2.0**64, "integer_value": None}]


def names_each_mistake(folder: Path) -> None:
    tacho, _, _ = need("tacho", "duckdb", "pyarrow")
    record(folder / "good.tacho", "odd")
    (folder / "broken.tacho").write_text("broken")
    for command in ["sql", "SELECT count(*) FROM scopes", str(folder)], ["parquet", str(folder), "-o", f"{folder}/out"]:
        assert "broken.tacho is damaged" in package(*command, status=3).stderr
    for arguments, cause in [(["SELECT nme FROM scopes", f"{folder}/good.tacho"], "nme"),
                             (["SELECT 1", f"{folder}/*.none"], "no such file"),
                             (["SELECT 1", f"{folder}/broken.tacho"], "not a Tacho trace")]:
        complaint = package("sql", *arguments, status=2).stderr
        assert cause in complaint and "Traceback" not in complaint
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        traces = tacho.open(folder)
    assert [each.category for each in caught] == [tacho.DamageWarning] and len(traces.damage) == 1
    try:
        traces.scopes.select("nme")
        raise AssertionError("an unknown column is accepted")
    except tacho.TraceError as error:
        assert "no column 'nme'" in str(error)


def writes_otlp(folder: Path) -> None:
    (service,) = need("opentelemetry.proto.collector.trace.v1.trace_service_pb2")

    def attributes(owner: Any) -> dict[str, Any]:
        return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in owner.attributes}

    def spans_of(trace: Path, *options: str) -> list[tuple[dict[str, Any], Any]]:
        run(TACHO, "export", trace, "--format", "otlp", "-o", folder / "spans.pb", *options)
        request = service.ExportTraceServiceRequest.FromString((folder / "spans.pb").read_bytes())
        found = [(attributes(batch.resource), span) for batch in request.resource_spans
                 for scope in batch.scope_spans for span in scope.spans]
        ids = {(span.trace_id, span.span_id) for _, span in found}
        assert len(ids) == len(found) and all(len(trace) == 16 and any(trace) and len(span) == 8 for trace, span in ids)
        assert all(not span.parent_span_id or (span.trace_id, span.parent_span_id) in ids for _, span in found)
        return found

    record_fleet(folder)
    spans = spans_of(folder / "traces")
    requests = [span for _, span in spans if not span.parent_span_id]
    logged = {row["trace_id"] for row in csv.DictReader(io.StringIO((folder / "requests.csv").read_text()))}
    assert {span.trace_id.hex() for span in requests} == logged and len(spans) == 600 * 7
    assert sum(span.end_time_unix_nano - span.start_time_unix_nano for span in requests) == totals(
        folder / "traces")["request"][1]

    worst = ask("explain", folder / "traces")["slowest"][0]
    slow = spans_of(folder / "traces", "--slower-than", f"{worst['duration_ns'] - 1}ns", "--redact", "token")
    ((resource, request),) = ((resource, span) for resource, span in slow if not span.parent_span_id)
    assert len(slow) == 7 and request.start_time_unix_nano == worst["wall_time_ns"]
    assert (resource["service.name"], resource["host.name"], resource["build"]) == ("server", "web-2", "1.4")
    found = attributes(request)
    assert (found["route"], found["pin"], found["tacho.root.scope"]) == ("/cart", 86421357, "compact")
    assert "token" not in found and found["tacho.root_cause"].startswith('"compact" blocked')

    record(folder / "game.tacho", "game", 20, 2, 0)
    assert len({span.trace_id for _, span in spans_of(folder / "game.tacho")}) == 20
    record(folder / "odd.tacho", "odd")
    assert [span.name for _, span in spans_of(folder / "odd.tacho")] == ["=1+1 \x1b[31m\ufffd"]


def writes_pprof(folder: Path) -> None:
    if not shutil.which("go"):
        skip("Go, which has pprof, is missing")

    def flat_times(trace: Path) -> dict[str, tuple[int, int]]:
        run(TACHO, "export", trace, "--format", "pprof", "-o", folder / "profile.pb.gz")
        assert gzip.decompress((folder / "profile.pb.gz").read_bytes())
        text = run("go", "tool", "pprof", "-top", "-unit=ns", "-nodefraction=0", "-symbolize=none",
                   folder / "profile.pb.gz")
        return {name: (int(flat), int(total)) for flat, total, name in
                re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.*)$", text, re.MULTILINE)}

    record_fleet(folder)
    assert flat_times(folder / "traces")["descend"] == totals(folder / "traces")["descend"][2:0:-1]
    record(folder / "burn.tacho", "burn", TACHO_COLLECT="PROFILE")
    folded = run(TACHO, "export", folder / "burn.tacho", "-f", "folded", "-o", "-").splitlines()
    sampled = sum(int(line.split()[-1]) for line in folded if line.startswith("burning;"))
    assert sampled > 0 and flat_times(folder / "burn.tacho")["burning"] == (0, sampled)


def runs_the_recipes(folder: Path) -> None:
    """Each command of the page works, and prints the columns that the page shows."""
    need("duckdb", "pyarrow", "polars")
    record_fleet(folder)
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "docs/guides/fleet.md").read_text(), re.M | re.S)
    path = f"{Path(TACHO).parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    printed = ""
    for (language, code), (next_language, shown) in zip(blocks, [*blocks[1:], ("sh", "")]):
        if language not in ("sh", "python") or re.search("pip install|spark|curl", code):
            continue
        command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True,
                              check=False)
        assert done.returncode == 0, done
        if next_language == "text":
            assert done.stdout.split("\n")[0].split() == shown.split("\n")[0].split(), done
        printed += done.stdout
    assert len(re.findall(r"^/(cart|search) +1\.[34] +[12]00 ", printed, re.MULTILINE)) == 4
    assert re.search(r"^web-2 +compact +blocked +1 ", printed, re.MULTILINE)
    assert re.search(r"^user2 +/cart +\d+\.\d+ +compact$", printed, re.MULTILINE)


def runs_on_spark(folder: Path) -> None:
    _, _, pyspark = need("pyarrow", "pandas", "pyspark.sql")
    if not shutil.which("java"):
        skip("Java is missing")
    (source,) = need("tacho.spark")
    traces = record_mixed(folder)
    expected = reported(traces)
    package("parquet", traces, "-o", folder / "tables")
    (traces / "broken.tacho").write_text("broken")
    os.chdir(folder)
    # A standalone cluster keeps its work folders under its home.
    (folder / "home").mkdir()
    for entry in Path(pyspark.__file__).parents[1].iterdir():
        if entry.name != "work":
            (folder / "home" / entry.name).symlink_to(entry)
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable, SPARK_HOME=f"{folder}/home")
    spark = pyspark.SparkSession.builder.master("local-cluster[2,1,1024]").config(map={
        "spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1", "spark.local.dir": str(folder),
        "spark.sql.shuffle.partitions": "2", "spark.executorEnv.PYTHONPATH": os.environ["PYTHONPATH"]}).getOrCreate()
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            source.register(spark, traces, split_bytes=400_000)
        assert any("broken.tacho is damaged" in str(each.message) for each in caught)
        assert spark.table("scopes").rdd.getNumPartitions() >= 4
        assert by_first(spark.sql(TOTALS).collect()) == expected
        assert spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() == 3, "a driver and two executors"
        spark.read.parquet(f"{folder}/tables/scopes").createOrReplaceTempView("scopes")
        assert by_first(spark.sql(TOTALS).collect()) == expected
        routes = spark.sql("SELECT args['route'], metadata['build'], count(*) FROM scopes JOIN recordings "
                           "USING (recording) WHERE kind = 'async' AND name = 'request' GROUP BY ALL").collect()
        assert sorted(map(tuple, routes))[0] == ("/cart", "1.3", 100)
    finally:
        spark.stop()


def is_installed_by_pip(folder: Path) -> None:
    need("pip", "duckdb", "pyarrow")
    record_fleet(folder)
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    # Optimising would take three times as long, and the other cases have an optimised library.
    environment |= {"CMAKE_ARGS": "-DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0", "PIP_NO_INDEX": "1"}

    def python(*arguments: str | Path, **settings: str) -> str:
        return subprocess.run([sys.executable, *arguments], cwd=folder, env=environment | settings, text=True,
                              stdout=subprocess.PIPE, check=True).stdout

    # The wheel is built from the source archive, which so is known to be complete.
    python("-B", "-c", f"import os, cmake_wheel; os.chdir({str(ROOT)!r}); cmake_wheel.build_sdist({str(folder)!r})",
           PYTHONPATH=str(ROOT / "python/backend"))
    python("-m", "pip", "wheel", "--no-cache-dir", *folder.glob("*.tar.gz"))
    python("-m", "pip", "install", "--target", "installed", *folder.glob("*.whl"))
    assert (folder / "installed/tacho/py.typed").exists()
    rows = json_lines(python("-m", "tacho", "sql", TOTALS, "traces", "--format", "json", PYTHONPATH="installed"))
    assert by_first([list(row.values()) for row in rows]) == reported(folder / "traces")


if __name__ == "__main__":
    if chosen := os.environ.pop("TACHO_TEST_PYTHON", ""):
        os.execv(chosen, [chosen, *sys.argv])
    sys.path.insert(0, PACKAGE)
    os.environ["PYTHONPATH"] = PACKAGE
    main(agrees_with_report, is_read_by_each_library, reads_ranges_alike, converts_only_what_is_new, keeps_text_as_text,
         names_each_mistake, writes_otlp, writes_pprof, runs_the_recipes, runs_on_spark, is_installed_by_pip)
