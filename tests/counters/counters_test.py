#!/usr/bin/python3
"""Counted scopes and sampled counters on this machine's kernel: counters_test.py CASE WORKLOAD."""
import csv
import io
import json
import os
import resource
from pathlib import Path

from tests.kernel.bed import (CACHE_MISSES, INSTRUCTIONS, NOBODY, SOFTWARE_EVENT, TACHO, Bed, has_perfetto,
                              kernel_version, main, need_source, of_type, perf_event_opens, query_perfetto, scopes,
                              sources)
from tests.support.script import Json, ask, by_name, dump, run, skip

# A sanitizer's shadow memory takes faults of its own.
SANITIZED = bool(os.environ.get("SANITIZERS"))
# With a modifier it is a perf event, and without one it is the thread's total.
BY_PERF = "page-faults:u"


def migrated_pages() -> int:
    lines = Path("/proc/vmstat").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("pgmigrate"))


MIGRATED_BEFORE = migrated_pages()


def is_right(found: int | None, planted: int | None) -> bool:
    """Counts of faults are exact, except that each page which the kernel has moved during the test may add one."""
    if found is None or planted is None:
        return found == planted
    return planted <= found and (SANITIZED or found <= planted + migrated_pages() - MIGRATED_BEFORE)


def check_totals(trace: Path, counter: str, wanted: dict[str, int | None]) -> None:
    rows = scopes(trace)
    for name, total in wanted.items():
        found = rows[name]["counters"][counter]
        assert is_right(found, total), f"{name} has {found} {counter}, and not {total}"


def numbers(bed: Bed, *arguments: str, limit: int = 1024) -> tuple[Path, list[int]]:
    """Records with counters that need descriptors, and returns what the program printed."""
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < limit:
        skip("the limit on descriptors is too low")
    settings = bed.settings(f"count:{BY_PERF},count:minor-faults:u,count:page-faults")
    output = run("prlimit", f"--nofile={limit}", bed.workload, *arguments, **settings, status=0)
    trace = Path(settings["TACHO_TRACE"])
    need_source(trace, f"count:{BY_PERF}")
    return trace, [int(word) for word in output.split()]


def exact(bed: Bed) -> None:
    wanted: dict[str, int | None] = {"outer": 250, "inner": 150, "empty": 0, "deep": 0, "worker": 1200}
    for more in ({"TACHO_BUFFER": "32M"}, {"TACHO_BUFFER": "256K"}, {"TACHO_WRITER": "none"}, {"TACHO_CLOCK": "os"}):
        trace = bed.record(f"count:faults,count:{BY_PERF},count:cs,count:task-clock", "faults", "30000", under=NOBODY,
                           status=0, **more)
        check_totals(trace, "page-faults", wanted)
        if perf_event_opens(SOFTWARE_EVENT):
            check_totals(trace, BY_PERF, wanted)
        rows = scopes(trace)
        assert rows["empty"]["counted"]["page-faults"] == 30000
        assert rows["nap"]["counters"]["context-switches"] >= 1
        assert 0 < rows["outer"]["counters"]["task-clock"] <= rows["outer"]["total_ns"] * 1.01


def picked(bed: Bed) -> None:
    every = {"frame": 100, "recv": 30, "parse": 20, "load a": 30, "save a": 40}
    for counted, names in (("", every), ("recv", ["recv"]), (" NET , load* ", ["recv", "load a"]),
                           ("-verbose,-save a", ["frame", "recv", "load a"]), ("*r*,-default", ["recv", "parse"]),
                           ("nothing", [])):
        trace = bed.record("count:page-faults", "picked", TACHO_COUNTED=counted)
        check_totals(trace, "page-faults", {name: total if name in names else None for name, total in every.items()})
        assert len(of_type(dump(trace), "reading")) == len(names)
    assert "TACHO_COUNTED" in scopes(trace)["recv"]["counter_reasons"]["page-faults"]
    check_totals(bed.record("count:page-faults", "picked", TACHO_CATEGORIES="-verbose"), "page-faults", {"recv": 30})


def exported(bed: Bed) -> None:
    trace = bed.record("count:page-faults", "picked")
    total = scopes(trace)["save a"]["counters"]["page-faults"]
    rows = by_name(list(csv.DictReader(io.StringIO(run(TACHO, "export", trace, "--format", "csv", "-o", "-")))))
    assert json.loads(rows["save a"]["counters"]) == {"page-faults": total}
    if not has_perfetto():
        skip("Perfetto's reader cannot be installed")
    query = "select extract_arg(arg_set_id, 'debug.count:page-faults') from slice where name = 'save a'"
    assert query_perfetto(trace, query) == [str(total)]


def interrupted(bed: Bed) -> None:
    rows = scopes(bed.record("count:page-faults", "interrupted"))
    assert rows["handler"]["counted"]["page-faults"] == rows["handler"]["count"] >= 1000
    # The stack for signals takes a few faults of its own.
    for name in ("outer", "inner"):
        extra = rows[name]["counters"]["page-faults"] - rows[name]["count"]
        assert extra >= 0 and is_right(max(extra, 4), 4), rows[name]


def fibers(bed: Bed) -> None:
    trace = bed.record("count:page-faults", "fibers")
    assert scopes(trace)["across"]["count"] == 1
    check_totals(trace, "page-faults", {"scheduler": 150, "between switches": 10, "across": None})
    assert "parked" in scopes(trace)["across"]["counter_reasons"]["page-faults"]


def requests(bed: Bed) -> None:
    trace = bed.record("count:page-faults", "requests")
    check_totals(trace, "page-faults", {"request": 90, "parse": 30, "queued": None})
    rows = scopes(trace)
    assert rows["request"]["per_call"]["page-faults"] == rows["request"]["counters"]["page-faults"] / 3
    assert "no thread worked" in rows["queued"]["counter_reasons"]["page-faults"]


def pauses(bed: Bed) -> None:
    trace = bed.record("count:page-faults", "pauses")
    wanted: dict[str, int | None] = {"across": 70, "after": 40, "ended in a pause": 80, "last": 5}
    assert set(scopes(trace)) == set(wanted)
    check_totals(trace, "page-faults", wanted)


def wraps(bed: Bed) -> None:
    calls = 60_000
    trace = bed.record("count:page-faults", "long_run", str(calls), TACHO_MODE="ring", TACHO_BUFFER="64K")
    rows = scopes(trace)
    assert 0 < rows["step"]["count"] < calls and rows["all"]["restored"] == 1
    # The oldest step may have only its end left, and then the steps' total is not known.
    step = rows["step"]
    uncounted = step["count"] - step["counted"]["page-faults"]
    assert 0 <= uncounted <= step["restored"] <= 1, step
    check_totals(trace, "page-faults", {"all": calls, "step": None if uncounted else step["count"]})


def crowd(bed: Bed) -> None:
    trace, (held, _, left) = numbers(bed, "crowd", "100")
    assert (held, left) == (202, 2)
    check_totals(trace, BY_PERF, {"worker": 1000})

    trace, (held, number, left) = numbers(bed, "crowd", "300", limit=256)
    assert held <= 64 and number < 16 and left == 2, (held, number, left)
    check_totals(trace, BY_PERF, {"worker": None})
    check_totals(trace, "page-faults", {"worker": 3000})
    worker = scopes(trace)["worker"]
    assert 0 < worker["counted"][BY_PERF] < 32 and "no descriptor" in worker["counter_reasons"][BY_PERF], worker
    assert any("ulimit -n" in note for note in ask("info", trace)["notes"])


def closes(bed: Bed) -> None:
    trace, printed = numbers(bed, "closes")
    assert printed == [len("unread"), 798]
    check_totals(trace, BY_PERF, {"before": 10, "after": 20, "inside": 30, "around": None})


def forks(bed: Bed) -> None:
    trace, printed = numbers(bed, "forks")
    assert printed == [0, 0]
    [child] = bed.folder.glob(f"{trace.stem}.pid-*.tacho")
    check_totals(child, BY_PERF, {"child": 25})


def forks_in_handler(bed: Bed) -> None:
    if SANITIZED:
        skip("a sanitizer's fork is not for signal handlers")
    for counter in ("cpu-time", BY_PERF):
        assert run(bed.workload, "forks_in_handler", "30", **bed.settings(f"none,count:{counter}"), status=0) == "0\n"


def refused(bed: Bed) -> None:
    trace = bed.record("count:gpu/event=1/,count:cpu-migrations,count:cycles,sample:gpu/event=1,name=g/,count:faults",
                       "picked", under=NOBODY)
    listed, row = sources(trace), scopes(trace)["recv"]
    assert listed["count:gpu/event=1/"]["reason"] == "this machine has no PMU named gpu"
    assert row["samples"] == {"g": None} and not listed["sample:g"]["available"]
    for name in ("gpu/event=1/", "cpu-migrations", "cycles"):
        if not listed[f"count:{name}"]["available"]:
            assert row["counters"][name] is None and row["counter_reasons"][name] == listed[f"count:{name}"]["reason"]
            assert row["counter_reasons"][name] in run(TACHO, "report", trace, "--sort", name)
    check_totals(trace, "page-faults", {"recv": 30})
    checks = by_name(json.loads(run(TACHO, "doctor", "--json"))["checks"])
    cycles = sources(bed.record("count:cycles", "picked"))["count:cycles"]
    assert checks["hardware counters"]["ok"] == cycles["available"]
    assert by_name(json.loads(run(TACHO, "list", "--json"))["scope_counters"])["split-lock"]["needs_pmu"]


def faulting_line() -> int:
    lines = Path(__file__).with_name("workload.cpp").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith("// FAULTS"))


def sampled(bed: Bed) -> None:
    # Each CPU has a count of its own towards the next sample.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    trace = bed.record("sample:page-faults@10", "burst", "5000", under=NOBODY)
    need_source(trace, "sample:page-faults")
    report: Json = json.loads(run(TACHO, "report", trace, "--json", "--sort", "page-faults"))
    burst = report["scopes"][0]
    assert burst["name"] == "burst" and 500 <= burst["samples"]["page-faults"] < 520, burst
    hot = next(line for line in burst["hot_lines"] if line["counter"] == "page-faults")
    assert "fault" in hot["function"] and hot["file"].endswith("workload.cpp") and hot["line"] == faulting_line(), hot
    assert hot["samples"] >= 499 and by_name(report["kernel"]["sampled"])["page-faults"]["period"] == 10
    assert f"workload.cpp:{faulting_line()}" in run(TACHO, "report", trace)
    stacks = run(TACHO, "export", trace, "--format", "folded", "-o", "-").splitlines()
    weight = sum(int(line.split()[-1]) for line in stacks if line.startswith("burst;"))
    assert weight == 10 * burst["samples"]["page-faults"]


def overrun(bed: Bed) -> None:
    # With no writer thread, nothing drains the rings while the scope faults.
    pages = 40_000
    trace = bed.record("none,sample:page-faults@1", "burst", str(pages), TACHO_WRITER="none")
    need_source(trace, "sample:page-faults")
    info = ask("info", trace)
    if kernel_version() < (6, 0):
        skip("this kernel does not count the samples that it drops last")
    kept = scopes(trace)["burst"]["samples"]["page-faults"]
    assert 0 < kept < pages <= kept + info["lost"] < pages + (5000 if SANITIZED else 500), (kept, info["lost"])


def real_pmu(bed: Bed) -> None:
    trace = bed.record("count:instructions", "instructions", "1")
    need_source(trace, "count:instructions", INSTRUCTIONS)
    row = scopes(trace)["10M"]
    assert abs(row["counters"]["instructions"] - 10_000_000) < (1e6 if row["estimated_counters"] else 10_000), row


def example(bed: Bed) -> None:
    trace = bed.folder / "cache.tacho"
    said = run(bed.workload, TACHO_TRACE=str(trace))
    rows, misses = scopes(trace), sources(trace)["count:cache-misses"]
    assert [rows[name]["count"] for name in ("by column", "by row", "false sharing", "padded")] == [1, 1, 2, 2]
    assert rows["by column"]["counters"]["cpu-time"] > 0
    if misses["available"] or "no PMU" in misses["reason"]:
        assert ("no PMU" in said) != misses["available"], said
    if not misses["available"]:
        assert rows["by column"]["counters"]["cache-misses"] is None and misses["reason"] in run(TACHO, "report", trace)


def real_misses(bed: Bed) -> None:
    trace = bed.record("count:cache-misses,count:split-lock")
    need_source(trace, "count:cache-misses", CACHE_MISSES)
    counts = {name: row["counters"] for name, row in scopes(trace).items()}
    assert counts["by column"]["cache-misses"] > 2 * counts["by row"]["cache-misses"], counts
    if counts["split lock"]["split-lock"] is not None:
        assert counts["split lock"]["split-lock"] > counts["aligned lock"]["split-lock"], counts


if __name__ == "__main__":
    # Buffers are in memory, as by default, since a page that has been written back to a disk faults again.
    main(exact, picked, interrupted, fibers, requests, pauses, wraps, crowd, closes, forks, refused, exported,
         forks_in_handler, sampled, overrun, real_pmu, example, real_misses, buffers_in="/dev/shm")
