#!/usr/bin/python3
"""PROFILE's stacks and their names. It is run as SCRIPT CASE WORKLOAD PLUGIN CONFINED COMPILER LIBRARY."""
import os
import platform
import shutil
import signal
import sys
from collections import Counter
from pathlib import Path

from tests.kernel.bed import NOBODY, TACHO, Bed, kernel_version, main, need_source, of_type, sources
from tests.support.script import ROOT, Json, ask, dump, run, skip

CONFINED, COMPILER, LIBRARY = sys.argv[4:7]
SANITIZERS = os.environ.get("SANITIZERS", "")


def confined(bed: Bed, *options: str) -> tuple[str, ...]:
    """The start of a command line on which only the timer can sample."""
    if "thread" in SANITIZERS:
        skip("the timer does not run under ThreadSanitizer")
    return (*NOBODY, shutil.copy(CONFINED, str(bed.folder)), *options)


def samples_in(trace: Path) -> list[Json]:
    source = sources(trace)["PROFILE"]
    if not source["available"] and kernel_version() < ((5, 10) if platform.machine() == "x86_64" else (5, 16)):
        skip(source["reason"])
    assert source["available"], source
    return of_type(dump(trace), "sample")


def start_by_hand(bed: Bed, case: str, under: tuple[str, ...]) -> Path:
    settings = bed.settings("PROFILE")
    trace = Path(settings.pop("TACHO_TRACE"))
    run(*under, bed.workload, case, trace, status=0, **settings)
    return trace


def uses_timer(trace: Path) -> bool:
    return any("by a timer" in note for note in ask("info", trace)["notes"])


def check_whole(trace: Path) -> None:
    samples = samples_in(trace)
    milliseconds: Counter[int] = Counter()
    for sample in samples:
        milliseconds[sample["tid"]] += sample["period"] // 1_000_000
    # The main thread, an older one, and a newer one that blocks all signals have run for 150 ms each.
    assert len(milliseconds) == 3 and all(50 <= each <= 250 for each in milliseconds.values()), milliseconds
    assert sum("cut_short" not in each for each in samples) >= 0.95 * len(samples), samples
    inside = [each for each in samples if each["stack"][0] == "compare_slowly"]
    assert inside and all("sort_in_libc" in each["stack"] for each in inside), inside
    pid = ask("info", trace)["pid"]
    assert all("main" in each["stack"] for each in inside if each["tid"] == pid), inside


def whole_by_perf(bed: Bed) -> None:
    trace = start_by_hand(bed, "threads", NOBODY)
    need_source(trace, "CSWITCH")
    assert not uses_timer(trace)
    check_whole(trace)


def whole_by_timer(bed: Bed) -> None:
    for options in ((), ("--kill",)):
        trace = start_by_hand(bed, "threads", confined(bed, *options))
        check_whole(trace)
        assert uses_timer(trace)


def record_crash(bed: Bed, *options: str) -> Path:
    if SANITIZERS or not LIBRARY.endswith(".a"):
        skip("the library is shared, or needs a sanitizer's runtime")
    objects = bed.folder / "crash.o"
    run(COMPILER, "-std=c++17", "-O2", "-g", *options, "-I", ROOT / "include", "-c",
        ROOT / "tests/stacks/inlined_crash.cpp", "-o", objects)
    run(COMPILER, *options, objects, LIBRARY, "-lzstd", "-pthread", "-ldl", "-Wl,--build-id", "-o", bed.workload)
    return bed.record("PROFILE", under=confined(bed), status=-signal.SIGSEGV)


def static(bed: Bed) -> None:
    samples = samples_in(record_crash(bed, "-static"))
    assert len(samples) >= 10 and sum("main" in each["stack"] for each in samples) >= 0.95 * len(samples), samples


def split_dwarf(bed: Bed) -> None:
    frames = ask("info", record_crash(bed, "-gsplit-dwarf"))["crash"]["frames"][:3]
    assert [frame["function"].split("(")[0] for frame in frames] == ["poke", "middle", "outer"], frames
    assert [(Path(frame["file"]).name, frame["line"]) for frame in frames] == [
        ("inlined_crash.cpp", line) for line in (6, 7, 8)], frames


def signals(bed: Bed) -> None:
    assert len(samples_in(bed.record("PROFILE", "signals", under=confined(bed)))) >= 20


def small_stacks(bed: Bed) -> None:
    if SANITIZERS:
        skip("a sanitizer needs more stack than the fibers have")
    samples = samples_in(bed.record("PROFILE", "small_stacks", under=confined(bed)))
    assert len({each["tid"] for each in samples if each["stack"][0] == "spin_on_small_stack"}) == 2, samples


def process_life(bed: Bed) -> None:
    trace = start_by_hand(bed, "process_life", confined(bed))
    # Each start renames the trace before it.
    stopped = sorted(set(bed.folder.glob("*.tacho")) - {trace})
    assert stopped and samples_in(stopped[0])


def unloading(bed: Bed) -> None:
    for under in (NOBODY, confined(bed)):
        samples = samples_in(bed.record("PROFILE", "unloading", bed.plugin, under=under))
        assert sum(each["stack"][0] == "spin_in_plugin" and "main" in each["stack"] for each in samples) >= 5, samples


def jit(bed: Bed) -> None:
    for under in (NOBODY, confined(bed)):
        trace = bed.record("PROFILE", "jit", "file", under=under)
        named = [each["stack"] for each in samples_in(trace) if each["stack"][0] in ("first /script.js:1", "second")]
        assert (named[0][0], named[-1][0]) == ("first /script.js:1", "second"), named
        assert all("main" in stack for stack in named) and b"unused" not in trace.read_bytes()
    for kind in ("link", "fifo"):
        innermost = {each["stack"][0] for each in samples_in(bed.record("PROFILE", "jit", kind, under=confined(bed)))}
        assert "[unknown]" in innermost and "second" not in innermost, innermost


def hot_functions(bed: Bed) -> None:
    stripped = bed.folder / "stripped.so"
    run("strip", "-o", stripped, sys.argv[3])
    settings = bed.settings("PROFILE")
    run(*confined(bed), bed.workload, "hot_frames", stripped, status=0, **settings)
    trace = Path(settings["TACHO_TRACE"])
    assert samples_in(trace)
    causes = {frame["number"]: cause for frame in ask("explain", trace)["slowest"] for cause in frame["causes"]
              if (cause["scope"], cause["kind"]) == ("update", "running")}
    inlined, plugin = causes[10], causes[30]
    assert inlined["functions"]["use_inlined_loop"] > 0.8 * inlined["samples"], inlined
    assert "compare_slowly" not in inlined["functions"], inlined
    assert plugin["modules"]["stripped.so"] > 0.8 * plugin["samples"] > sum(plugin["functions"].values()), plugin
    assert "work_in_plugin" in plugin["common_callers"], plugin


def symbolize(bed: Bed) -> None:
    def names(trace: Path) -> tuple[list[list[str]], list[Json]]:
        return [each["stack"] for each in samples_in(trace)], ask("info", trace)["crash"]["frames"]

    trace = record_crash(bed)
    stacks, frames = names(trace)
    assert "main" in stacks[0] and frames[0]["inlined"] and frames[0]["line"] == 6
    named, again, cut = (bed.folder / f"{name}.tacho" for name in ("named", "again", "cut"))
    run(TACHO, "symbolize", trace, "-o", named)
    bed.workload.unlink()
    assert names(trace) != (stacks, frames)
    assert names(named) == (stacks, frames) and not ask("info", named)["crash"]["symbol_problems"]
    run(TACHO, "symbolize", named, "-o", again)
    assert names(again) == (stacks, frames)
    run(TACHO, "cut", named, "--from", "1ms", "-o", cut)
    cut_stacks, cut_frames = names(cut)
    assert cut_stacks == stacks[-len(cut_stacks):] and cut_frames == frames
    run(TACHO, "symbolize", named, "-o", named, status=2)


if __name__ == "__main__":
    main(whole_by_perf, whole_by_timer, static, split_dwarf, signals, small_stacks, process_life, unloading, jit,
         hot_functions, symbolize)
