#!/usr/bin/python3
"""Holds `tacho dump` and examples/read_trace.py to the golden traces, and to each other.

    golden_test.py kept CASE               both read CASE.tacho as CASE.jsonl says
    golden_test.py killed CASE             the same, for a trace whose last events are in CASE.buffer.xz
    golden_test.py fresh CASE RECORDER     they agree on a new recording
    golden_test.py record CASE RECORDER    writes the golden pair; tests/golden/record runs this
"""
import importlib.util
import json
import lzma
import os
import re
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from tests.support.script import ROOT, Json, dump, json_lines, run, skip

HERE = Path(__file__).parent


class Case(NamedTuple):
    settings: dict[str, str]
    shows: Callable[[Json], object]  # true of an event that the golden trace is there for


QUIET = {"TACHO_COLLECT": "none"}
CASES = {
    "fields": Case(QUIET, lambda event: event.get("args") == {"n": -7, "s": "text", "d": 2.5, "b": True}),
    "cut": Case(QUIET, lambda event: event.get("name_cut")),
    "sites": Case(QUIET, lambda event: event.get("name") == "259" and event["value"] == 777),
    "threads": Case({}, lambda event: event["type"] == "switch_in"),
    "os_clock": Case({"TACHO_CLOCK": "os", "TACHO_COLLECT": "none+count:cpu-time"},
                     lambda event: event["type"] == "reading"),
    "lost": Case(QUIET | {"TACHO_BUFFER": "64K", "TACHO_OVERFLOW": "drop"}, lambda event: event["type"] == "lost"),
    "ring": Case(QUIET | {"TACHO_BUFFER": "64K", "TACHO_MODE": "ring"}, lambda event: event.get("restored")),
    "links": Case(QUIET | {"TACHO_CATEGORIES": "-verbose"}, lambda event: event.get("scopes") == 2),
    # Not recorded: `tacho merge` of two cuts of "links", with a hole between them.
    "pieces": Case({}, lambda event: event["type"] == "async_begin" and event.get("restored")),
    "additions": Case({"TACHO_COLLECT": "none+THREAD_TIMES+STALLS"}, lambda event: event["type"] == "queue_drop"),
    "crash": Case(QUIET, lambda event: event["type"] == "crash"),
}


def comparable(events: list[Json]) -> list[Json]:
    """Leaves out what `tacho dump` works out beyond the format: threads' lives, late arguments on ends, symbols,
    and the description of a stall."""
    kept = []
    for event in events:
        if event["type"] in ("stream_end", "thread_start", "thread_name", "thread_exit"):
            continue
        derived = {
            "end": ["args"],
            "args": ["name", "cat", "file", "line", "function"],
            "rename": ["file", "line", "function"],
            "reading": ["name", "cat"],
            "fiber_enter": ["name"],
            "fiber_leave": ["name"],
            "counter": ["file", "line", "function"],
            "stall": [key for key in event if key not in ("type", "ts", "pid", "tid", "earliest", "latest")],
            "crash": ["signal_name", "address", "stack", "frames", "symbol_problems"],
        }.get(event["type"], [])
        kept.append({key: value for key, value in event.items() if key not in ["thread", *derived]})
    return kept


def check_same(who: str, actual: list[Json], expected: list[Json]) -> None:
    assert expected
    for number, (left, right) in enumerate(zip_longest(actual, expected)):
        assert left == right, f"event {number}: {who} has\n{json.dumps(left):.999}\nand not\n{json.dumps(right):.999}"


def check_python_reader(trace: Path, expected: list[Json]) -> None:
    if importlib.util.find_spec("zstandard") is None:
        skip("Python's zstandard package is missing")
    events = json_lines(run(sys.executable, ROOT / "examples/read_trace.py", trace))
    check_same("the Python reader", comparable(events), comparable(expected))


def record(name: str, recorder: str, trace: Path) -> None:
    # On one CPU, a burst outruns the writer.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    status = -signal.SIGSEGV if name == "crash" else 0
    run("prlimit", "--core=0", recorder, name, status=status, TACHO_TRACE=str(trace), ASAN_OPTIONS="handle_segv=0",
        **CASES[name].settings)


def check_killed(name: str, folder: Path) -> None:
    """These are what release 0.1.0 left of tests/fuzz/subject.cpp, with that release's dump of them."""
    trace = Path(shutil.copy(HERE / f"{name}.tacho", folder))
    buffer = folder / re.findall(rb"tacho-[-0-9a-f]+\.buffer", trace.read_bytes())[0].decode()
    buffer.write_bytes(lzma.decompress((HERE / f"{name}.buffer.xz").read_bytes()))
    buffer.chmod(0o600)
    expected = json_lines((HERE / f"{name}.jsonl").read_text(encoding="utf-8"))
    assert sum(event["type"] == "async_end" for event in expected) == 5

    def tacho(command: str) -> str:
        return run(os.environ["TACHO"], command, trace, TACHO_BUFFER_DIR=str(folder))

    check_same("tacho dump", json_lines(tacho("dump")), expected)
    tacho("recover")
    assert not buffer.exists()
    check_same("tacho dump", dump(trace), expected)
    check_python_reader(trace, expected)


def main(action: str, name: str, recorder: str = "") -> None:
    if action == "kept":
        trace = HERE / f"{name}.tacho"
        expected = json_lines(trace.with_suffix(".jsonl").read_text(encoding="utf-8"))
        assert any(map(CASES[name].shows, expected))
        check_same("tacho dump", dump(trace), expected)
        check_python_reader(trace, expected)
    elif action == "killed":
        with tempfile.TemporaryDirectory() as folder:
            check_killed(name, Path(folder))
    elif action == "fresh":
        with tempfile.TemporaryDirectory() as folder:
            trace = Path(folder, "fresh.tacho")
            record(name, recorder, trace)
            check_python_reader(trace, dump(trace))
    else:
        record(name, recorder, Path(f"{name}.tacho"))


if __name__ == "__main__":
    main(*sys.argv[1:])
