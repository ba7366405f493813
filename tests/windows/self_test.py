"""Tests a build for Windows: python -m tests.windows.self_test FOLDER_OF_PROGRAMS [TEST]...

On Linux it uses Wine and the `tacho` that TACHO names. A test's name may be cut short.
"""
import csv
import json
import os
import shutil
import struct
import subprocess
import sys
import time
import traceback
import urllib.request
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tests.support.script import Json, by_name, json_lines, skip
from tests.windows.bed import UNDER_WINE, Bed, WineFailed, run_test

ACCESS_VIOLATION = 0xc0000005
STACK_OVERFLOW = 0xc00000fd
ENDED = {"work": (20000, 0), "doomed": (0, 1)}
SURVIVED = {"work": (20000, 0), "doomed": (1, 0)}


def threads(bed: Bed, **settings: str) -> None:
    assert bed.run("scenarios", "threads", "8", "100000", status=0, **settings).stderr == ""
    info = bed.info()
    assert bed.counts() == {"work": (800000, 0)}
    assert (info["ending"], info["lost"], info["program"]) == ("exit", 0, "scenarios")
    assert all(by_name(info["threads"])[f"worker {number}"]["exited"] for number in range(8))
    if UNDER_WINE:
        assert not by_name(info["sources"])["CSWITCH"]["available"]
    assert bed.has_no_buffers()


def off_by_default(bed: Bed) -> None:
    bed.run("scenarios", "threads", "2", "10", TACHO_TRACE="")
    assert [path.name for path in bed.folder.rglob("*")] == ["buffers"]


def clock(bed: Bed, **settings: str) -> None:
    started = time.time_ns()
    bed.run("scenarios", "clock", status=0, **settings)
    ended = time.time_ns()
    events = json_lines(bed.read("dump"))
    begins = [event for event in events if event["type"] == "begin" and event["name"] == "timed"]
    befores = [event["args"]["before"] for event in events if event["type"] == "args"]
    assert len(begins) == 30
    for begin, before in zip(begins, befores, strict=True):
        assert begin["args"]["after"] - 1_000_000 <= begin["ts"] <= before + 1_000_000, (begin, before)
    assert started - 60e9 < bed.info()["start_unix_ns"] < ended + 60e9


def macros(bed: Bed) -> None:
    bed.run("scenarios", "macros", TACHO_CATEGORIES="*,-hidden")
    assert bed.counts() == {"use_macros": (1, 0), "bound": (1, 0), "typed": (2, 0), "statement": (3, 0),
                            "request": (1, 0), "use_macros_from_c": (1, 0)}
    events = [event for event in json_lines(bed.read("dump")) if event["type"] != "end" and "name" in event]
    named = by_name(events)
    assert named["bound"]["args"] == {"first": 1, "second": 2.5, "function": "use_macros"}
    assert [event["args"]["value"] for event in events if event["name"] == "typed"] == [3, "text"]
    assert named["then"]["args"] == {"path": "C:\\é日😀"} and "else" not in named
    assert named["evaluated"]["value"] == 0
    assert named["from c"]["args"] == {"number": 4, "text": "four"}


def recorded_whole(scenario: str, bed: Bed, **settings: str) -> None:
    bed.run("scenarios", scenario, status=0, **settings)
    assert bed.counts() == {"work": (300000, 0)}


def frames(bed: Bed) -> None:
    bed.run("scenarios", "frames", TACHO_COLLECT="count:cpu-time")
    assert bed.counts() == {"job": (29, 1), "update": (30, 0), "save": (1, 0), "sleep": (1, 0), "spin": (1, 0)}
    scopes = by_name(json.loads(bed.read("report", None, "--json"))["scopes"])
    assert scopes["job"]["suspended_ns"] > 900e6, scopes["job"]
    assert scopes["sleep"]["counters"]["cpu-time"] < 50e6 < scopes["spin"]["counters"]["cpu-time"], scopes
    assert scopes["sleep"]["running_ns"] < 50e6 < scopes["spin"]["running_ns"], scopes
    assert scopes["sleep"]["off_cpu_ns"] > 250e6, scopes
    # On a busy machine, other frames may be slower still.
    slowest = json.loads(bed.read("explain", None, "--json", "--top", "30"))["slowest"]
    locks = [cause for frame in slowest for cause in frame["causes"] if cause["kind"] == "lock"]
    assert [(cause["scope"], cause["waited_for"][0]["scope"]) for cause in locks] == [("update", "save")], slowest

    trace = bed.trace.name
    for command, *options in (["explain", "--json"], ["explain"], ["report"]):
        assert bed.tacho(command, trace, *options) == bed.read(command, Path(trace), *options), command
    bed.tacho("check", trace, "--budget", "main:max=200s")
    bed.tacho("check", trace, "--budget", "main:max=500ms", status=1)
    bed.tacho("diff", trace, trace)
    bed.tacho("cut", trace, "--from", "1ms", "-o", "cut.tacho")
    assert bed.counts(bed.folder / "cut.tacho")["sleep"] == (1, 0)
    bed.tacho("report", trace, "--html", "t.html")
    assert '"update"' in (bed.folder / "t.html").read_text("utf-8")


def restarts(bed: Bed) -> None:
    assert int(bed.run("scenarios", "restarts", TACHO_TRACE="", TACHO_BUFFER="1M").stdout) < 10
    assert len(list(bed.folder.glob("again*.tacho"))) == 22 and bed.has_no_buffers()


def outlived(bed: Bed) -> None:
    bed.run("scenarios", "outlived")
    traces = list(bed.folder.glob("*.tacho"))
    assert len(traces) == (1 if (bed.programs / "tacho.dll").exists() else 2)
    assert {name: count for trace in traces for name, count in bed.counts(trace).items()} == {
        "work": (10, 0), "attach": (200000, 0)}


def examples(bed: Bed) -> None:
    bed.run("game")
    assert len(json.loads(bed.tacho("explain", bed.trace.name, "--json"))["slowest"]) == 5
    bed.run("word_count", bed.name(Path(__file__)), TACHO_TRACE="words.tacho")
    assert bed.counts(bed.folder / "words.tacho")["file"] == (1, 0)
    bed.run("crash", status=None, TACHO_TRACE="crash.tacho")
    assert bed.counts(bed.folder / "crash.tacho")["reserve"][1] == 1


def view(bed: Bed) -> None:
    bed.run("scenarios", "macros")
    bed.tacho("export", bed.trace.name, "--format", "perfetto", "-o", "t.pftrace")
    command = bed.command("tacho", "view", bed.trace.name, "--no-open", "--port", "0", "--timeout", "120s")
    with subprocess.Popen(command, cwd=bed.folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as server:
        assert server.stdout
        address = server.stdout.readline().decode().strip()
        assert address.startswith("http://127.0.0.1:"), address
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address + "t.pftrace") as answer:
            assert answer.read() == (bed.folder / "t.pftrace").read_bytes()
    WineFailed.check(server.returncode)
    assert server.returncode == 0


def profile(bed: Bed) -> None:
    text = """<?xml version="1.0"?><WindowsPerformanceRecorder Version="1.0"><Profiles>
      <SystemCollector Id="c" Name="c"><BufferSize Value="1024"/><Buffers Value="4"/></SystemCollector>
      <SystemProvider Id="p"><Keywords><Keyword Value="DPC"/><Keyword Value="Unheard"/></Keywords></SystemProvider>
      <Profile Id="Game.Verbose.Memory" Name="Game" LoggingMode="Memory" DetailLevel="Verbose"><Collectors>
        <SystemCollectorId Value="c"><SystemProviderId Value="p"/></SystemCollectorId></Collectors></Profile>
    </Profiles></WindowsPerformanceRecorder>"""
    (bed.folder / "jeu é 日本.wprp").write_text(text, "utf-16")
    done = bed.run("tacho", "config", "jeu é 日本.wprp!Game", TACHO_TRACE="")
    assert all(word in done.stdout + done.stderr for word in ("TACHO_MODE=ring", "DPC", "Unheard")), done
    program = bed.name(bed.programs / "scenarios.exe")
    bed.tacho("record", "--config", "jeu é 日本.wprp", "-o", bed.trace.name, "--", program, "threads", "2", "50")
    assert bed.counts() == {"work": (100, 0)} and bed.info()["mode"] == "ring"
    assert "DPC" in by_name(bed.info()["sources"])


def late_destructor(bed: Bed) -> None:
    bed.run("scenarios", "destructor")
    assert bed.info()["ending"] == "exit"
    assert [event["name"] for event in json_lines(bed.read("dump")) if event["type"] == "instant"] == ["destructor"]


def ending(way: str, handlers: str, kind: str, signal: int | None, bed: Bed, **settings: str) -> None:
    """The process must end just as it does untraced."""
    untraced = bed.run("scenarios", "end", way, handlers, status=None, TACHO_TRACE="")
    # Without the room that Tacho keeps on the stack, Wine ends the thread before any handler can run.
    if UNDER_WINE and way == "overflow":
        untraced.returncode, untraced.stdout = STACK_OVERFLOW, "handler\n" if handlers else ""
    traced = bed.run("scenarios", "end", way, handlers, status=untraced.returncode, **settings)
    assert traced.stdout == untraced.stdout == ("handler\n" if handlers else ""), traced
    assert "tacho:" not in traced.stderr, traced
    info = bed.info()
    assert (info["ending"], info["signal"], info["lost"]) == (kind, signal, 0), info
    counts = bed.counts()
    assert ("endless" in counts) == way.startswith("busy")
    counts.pop("endless", None)
    assert counts == (SURVIVED if handlers and kind == "exit" else ENDED), counts
    killed = way == "terminate" or handlers == "terminating_filter"
    assert len(list(bed.buffers.iterdir())) == 1 if killed else bed.has_no_buffers()


def crash_stack(way: str, function: str, meaning: str, bed: Bed) -> None:
    bed.run("scenarios", "end", way, status=None)
    crash = json.loads(bed.tacho("info", bed.trace.name, "--json"))["crash"]
    assert function in crash["stack"][0] and len(crash["stack"]) > 3, crash
    assert crash["frames"][0]["module"].endswith("scenarios.exe")
    assert meaning in bed.read("info")


def terminated(recover: Callable[[Bed], object], bed: Bed, **settings: str) -> None:
    bed.run("scenarios", "end", "terminate", status=9, **settings)
    assert bed.info()["read_from_buffer"] and bed.counts() == ENDED
    recover(bed)
    info = bed.info()
    assert (info["ending"], info["read_from_buffer"]) == ("killed", False) and bed.counts() == ENDED
    assert bed.has_no_buffers()


def unicode_paths(bed: Bed) -> None:
    deep = bed.folder.joinpath("données 日本 😀", *["long " * 12 + "name"] * 4)
    os.makedirs(deep if UNDER_WINE else f"\\\\?\\{deep}")
    trace = deep / "трасса.tacho"
    bed.run("scenarios", "end", "terminate", status=9, TACHO_TRACE=bed.name(trace), TACHO_BUFFER_DIR=bed.name(deep),
            TACHO_METADATA="who=Zoë")
    bed.tacho("recover", bed.name(trace))
    assert bed.counts(trace) == ENDED and bed.info(trace)["metadata"] == {"who": "Zoë"}
    bed.tacho("export", bed.name(trace), "--format", "csv", "-o", "résumé 日本.csv")
    rows = csv.reader((bed.folder / "résumé 日本.csv").read_text("utf-8").splitlines())
    assert sum("work" in row for row in rows) == 20000
    bed.tacho("cut", bed.name(trace), "--from", "0s", "-o", "é 😀.tacho")
    bed.tacho("dump", bed.name(trace), "-o", "é 😀.tacho", status=2)
    assert bed.counts(bed.folder / "é 😀.tacho") == ENDED


def control(bed: Bed) -> None:
    bed.run("scenarios", "control", TACHO_TRACE="")
    for name in ("first 日本", "second 😀", "snapshot é", "snapshot é.1"):
        assert bed.counts(bed.folder / f"{name}.tacho") == {"work": (200, 0)}
    assert bed.has_no_buffers()


def names(bed: Bed) -> None:
    for _ in range(2):
        bed.run("scenarios", "threads", "1", "1")
    bed.run("scenarios", "threads", "1", "1", TACHO_TRACE="buffers/")
    assert (bed.folder / "t.1.tacho").exists() and len(list(bed.buffers.glob("scenarios-*.tacho"))) == 1
    assert "nothing is recorded" in bed.run("scenarios", "threads", "1", "1", TACHO_TRACE="absent\\t.tacho").stderr
    bed.run("scenarios", "threads", "1", "5", TACHO_BUFFER_DIR="absent")
    assert bed.counts() == {"work": (5, 0)} and "private memory" in " ".join(bed.info()["notes"])


def ring(bed: Bed) -> None:
    bed.run("scenarios", "threads", "1", "1000000", TACHO_MODE="ring", TACHO_BUFFER="128K")
    numbers = [event["args"]["i"] for event in json_lines(bed.read("dump")) if event["type"] == "begin"
               and event["name"] == "work"]
    assert numbers[0] > 0 and numbers == list(range(numbers[0], 1000000))


def rotation(bed: Bed) -> None:
    assert bed.run("scenarios", "threads", "2", "1000000", TACHO_MAX_SIZE="512K").stderr == ""
    traces = list(bed.folder.glob("*.tacho"))
    assert not list(bed.folder.glob("*pid*")), traces
    assert len(traces) > 1 and sum(trace.stat().st_size for trace in traces) <= 512 << 10
    assert all(bed.info(trace)["events"] > 0 for trace in traces if trace != bed.trace)
    assert (bed.info()["ending"], bed.info()["lost"]) == ("exit", 0)


def trigger(bed: Bed) -> None:
    bed.run("scenarios", "slow_frame", TACHO_MODE="ring", TACHO_TRIGGER="main@20ms")
    assert bed.info(bed.folder / "t.snapshot-1.tacho")["events_by_type"]["frame"] == 2


def pipe(bed: Bed) -> None:
    assert bed.run("scenarios", "pipe", bed.trace.name, TACHO_TRACE="").stderr == ""
    assert bed.counts() == {"work": (200000, 0)}


def live_process(bed: Bed) -> None:
    with subprocess.Popen(bed.command("scenarios", "serve"), env=bed.environment({}), cwd=bed.folder, bufsize=0,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdin and server.stdout
        pid = server.stdout.readline().decode().strip()
        assert json.loads(bed.tacho("info", bed.trace.name, "--json"))["ending"] == "running"
        bed.run("scenarios", "threads", "1", "1")
        assert len(list(bed.folder.glob("t.pid-*.tacho"))) == 1
        bed.tacho("snapshot", pid, "-o", "now.tacho")
        for request in ("pause", "resume"):
            bed.tacho(request, pid)
            server.stdin.write(b"x")
            server.stdout.readline()
    WineFailed.check(server.returncode)
    assert bed.counts(bed.folder / "now.tacho") == {"work": (50, 0)} and bed.counts() == {"work": (100, 0)}


def plugin(bed: Bed, **settings: str) -> None:
    done = bed.run("plugin_host", status=0, TACHO_BUFFER="1M", **settings)
    assert done.stderr == "", done
    # A module that records stays: the plugin, or tacho.dll.
    loads = 1 if done.stdout == "kept" else 3
    assert (done.stdout == "unloaded") == (bed.programs / "tacho.dll").exists()
    traces = sorted(bed.folder.glob("*.tacho"))
    assert len(traces) == (loads if "TEST_START" in settings else 1)
    totals = [sum(bed.counts(trace)[name][0] for trace in traces) for name in ("attach", "call")]
    assert totals == [200000 * loads, 6]
    assert sum(bed.info(trace)["events_by_type"]["instant"] for trace in traces) == loads
    assert all(bed.info(trace)["ending"] == "exit" for trace in traces) and bed.has_no_buffers()


def idle_plugin(bed: Bed) -> None:
    assert bed.run("plugin_host", TACHO_TRACE="").stdout == "unloaded"


def modules(bed: Bed) -> None:
    bed.run("plugin_host")
    listed: dict[str, Json] = {row["path"].split("\\")[-1].lower(): row for row in bed.info()["modules"]}
    assert {"ntdll.dll", "version.dll"} <= listed.keys(), listed.keys()
    for name in ("plugin_host.exe", "plugin.dll"):
        image = (bed.programs / name).read_bytes()
        record = image[image.index(b"RSDS", image.rfind(b"RSDS", 0, image.rindex(b".pdb\0"))) + 4:]
        guid, age = uuid.UUID(bytes_le=record[:16]), struct.unpack_from("<I", record, 16)[0]
        assert [listed[name][key] for key in ("pdb", "guid", "age", "build_id")] == [
            record[20:record.index(b"\0", 20)].decode(), str(guid).upper(), age, f"{guid.hex}{age:x}".upper()]


def record(bed: Bed) -> None:
    program = bed.name(bed.programs / "scenarios.exe")
    arguments = ["", "two words", 'a "quote"', "end\\", 'both \\" \\']
    bed.tacho("record", "--", program, "echo", *arguments, status=7)
    events = json_lines(bed.read("dump", bed.folder / "scenarios.tacho"))
    assert [event["args"]["text"] for event in events if event["type"] == "instant"] == arguments
    bed.tacho("record", "-o", "killed-%p.tacho", "--", program, "end", "terminate", status=9)
    assert bed.counts(next(bed.folder.glob("killed-*.tacho"))) == ENDED and bed.has_no_buffers()
    bed.tacho("record", "-o", bed.trace.name, "--", program, "end", "access", "filter", status=ACCESS_VIOLATION)
    assert bed.info()["signal"] == 11
    bed.tacho("record", "--", "no such program", status=2)


def commands(bed: Bed) -> None:
    """tacho.exe says what the command for Linux does, also of traces from there."""
    bed.run("scenarios", "macros")
    for trace in (bed.trace, *sorted((Path(__file__).parents[1] / "golden").glob("*.tacho"))[:3]):
        for command, *options in (["dump"], ["report", "--json"], ["export", "--format", "chrome", "-o", "-"]):
            if trace.stem not in ("crash", "cut"):
                assert bed.tacho(command, bed.name(trace), *options) == bed.read(command, trace, *options)
    bed.tacho("export", bed.trace.name, "--format", "perfetto", "-o", "t.pftrace")
    bed.tacho("merge", "--force", bed.trace.name, bed.name(trace), "-o", "merged.tacho")
    assert "use_macros" in bed.tacho("report", "merged.tacho")
    assert "Deferred procedure calls" in bed.tacho("list")
    assert by_name(json.loads(bed.tacho("doctor", "--json"))["checks"])["buffer folder"]["ok"]
    bed.tacho("report", "absent.tacho", status=2)


TESTS: dict[str, Callable[[Bed], None]] = {
    "threads": threads,
    "threads without a writer": partial(threads, TACHO_WRITER="none"),
    "threads in a small buffer": partial(threads, TACHO_BUFFER="256K", TACHO_WRITER="cpus:0"),
    "off by default": off_by_default,
    "clock": clock,
    "clock of the system": partial(clock, TACHO_CLOCK="os"),
    "macros": macros,
    "errors are kept": partial(recorded_whole, "keeps_errors", TACHO_BUFFER="256K"),
    "small fiber": partial(recorded_whole, "small_fiber", TACHO_WRITER="none", TACHO_BUFFER="256K"),
    "frames": frames,
    "restarts": restarts,
    "outlived by the writers": outlived,
    "late destructor": late_destructor,
    **{f"ending by {way} {handlers}".strip(): partial(ending, way, handlers, kind, signal)
       for way, handlers, kind, signal in (
           ("access", "", "signal", 11), ("access", "filter", "signal", 11),
           ("access", "terminating_filter", "signal", 11), ("raise", "resuming_filter", "exit", None),
           ("busy_access", "", "signal", 11), ("divide", "", "signal", 8), ("overflow", "", "signal", 11),
           ("overflow", "filter", "signal", 11), ("throw", "", "signal", 6), ("abort", "", "signal", 6),
           ("abort", "abort_handler", "signal", 6), ("raise_abort", "", "signal", 6),
           ("raise_abort", "abort_handler", "exit", None), ("access", "late_filter", "signal", 11),
           ("access", "late_chaining_filter", "signal", 11), ("late_console", "", "signal", 2),
           ("control_c", "", "signal", 2),
           ("control_c", "console_handler", "signal", 2), ("control_c", "taking_console_handler", "exit", None),
           ("terminate", "", "killed", None), ("exit_process", "", "exit", None),
           ("busy_exit_process", "", "exit", None), ("exit_thread", "", "exit", None),
           ("last_thread", "", "exit", None))},
    "ending of a ring": partial(ending, "access", "", "signal", 11, TACHO_MODE="ring"),
    "ending without a writer": partial(ending, "overflow", "", "signal", 11, TACHO_WRITER="none"),
    "stack of a crash": partial(crash_stack, "access", "write_nowhere", "access violation"),
    "stack of an overflow": partial(crash_stack, "overflow", "recurse", "stack overflow"),
    "recovery by the reader": partial(terminated, lambda bed: bed.read("recover")),
    "recovery from the temporary folder": partial(terminated, lambda bed: bed.read("recover"), TACHO_BUFFER_DIR=""),
    "recovery of all": partial(terminated, lambda bed: bed.tacho("recover"), TACHO_MODE="ring"),
    "recovery by the next run":
        partial(terminated, lambda bed: bed.run("scenarios", "threads", "1", "1", TACHO_TRACE="next.tacho")),
    "unicode paths": unicode_paths,
    "control": control,
    "names": names,
    "ring": ring,
    "rotation": rotation,
    "trigger": trigger,
    "pipe": pipe,
    "live process": live_process,
    "plugin": plugin,
    "plugin that starts and stops": partial(plugin, TACHO_TRACE="", TEST_START="1"),
    "plugin that is idle": idle_plugin,
    "modules": modules,
    "record": record,
    "commands": commands,
    "view": view,
    "profile": profile,
    "examples": examples,
}


def passes(name: str, programs: Path) -> bool:
    began = time.monotonic()
    try:
        run_test(TESTS[name], programs)
    except Exception:
        print(f"FAILED  {name}\n{traceback.format_exc()[-3000:]}", flush=True)
        return False
    print(f"ok      {name} ({time.monotonic() - began:.1f} s)", flush=True)
    return True


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if UNDER_WINE and not (shutil.which("wine") and "TACHO" in os.environ):
        skip("it needs wine, and TACHO set to the command for Linux")
    chosen = [name for name in TESTS if name.startswith(tuple(sys.argv[2:]) or "")]
    with ThreadPoolExecutor(2) as pool:
        failed = list(pool.map(partial(passes, programs=Path(sys.argv[1]).resolve()), chosen)).count(False)
    print(f"{len(chosen) - failed} passed, {failed} failed")
    sys.exit(1 if failed or not chosen else 0)


if __name__ == "__main__":
    main()
