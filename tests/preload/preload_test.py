#!/usr/bin/python3
"""`tacho record` on programs without trace points. It is run as SCRIPT CASE PROGRAMS CONFINED COMPILER."""
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.kernel.bed import NOBODY, TACHO, of_type
from tests.support.script import Json, ask, by_name, dump, run, skip

PROGRAMS = Path(sys.argv[2])
CONFINED, COMPILER = sys.argv[3:5]
WORKLOAD = PROGRAMS / "workload"
GRAPHICS = PROGRAMS / "graphics.so"
TRACE = Path("out.tacho")
MILLISECOND = 1_000_000


def record(*command: str | Path, under: tuple[str, ...] = (), options: tuple[str, ...] = (),
           **settings: str) -> subprocess.CompletedProcess[str]:
    for old in traces():
        old.unlink()
    Path("fifo").unlink(missing_ok=True)
    environment = {key: value for key, value in os.environ.items() if not key.startswith("TACHO_")}
    done = subprocess.run([*under, TACHO, "record", "-o", TRACE, *options, "--", *command], capture_output=True,
                          env=environment | {"TACHO_BUFFER_DIR": os.getcwd()} | settings, encoding="utf-8", check=False)
    assert done.returncode == 0, done
    return done


def traces() -> list[Path]:
    return sorted(Path().glob("*.tacho"))


def calls_from(function: str) -> list[Json]:
    return [row for row in ask("report", TRACE)["stalls"] if function in row["callers"]]


def sampled_functions(trace: Path) -> set[str]:
    return {function for sample in of_type(dump(trace), "sample") for function in sample["stack"]}


def waits() -> None:
    for under in (), (CONFINED, "--kill"):
        tids = dict(map(str.split, record(WORKLOAD, "waits", under=under).stdout.splitlines()))
        [short], [long] = calls_from("short_sleep"), calls_from("long_sleep")
        # The writer also sees the long one from outside, as clock_nanosleep().
        for row, least in (short, 3), (long, 400):
            assert (row["call"], row["object"], row["count"], row["estimated"]) == ("usleep", "sleep", 1, False), row
            assert row["total_ns"] >= least * MILLISECOND and "main" in row["callers"], row

        rows = sorted(calls_from("make_waits"), key=lambda row: int(row["max_ns"]))
        longest = {row["object"]: row for row in rows if row["call"] != "open"}
        for kind, call, field in (("mutex", "pthread_mutex_lock", "holder_tid"),
                                  ("rwlock", "pthread_rwlock_wrlock", "holder_tid"),
                                  ("condition", "pthread_cond_wait", "waker_tid"),
                                  ("semaphore", "sem_wait", "waker_tid"), ("pipe", "read", "waker_tid"),
                                  ("join", "pthread_join", "joined_tid")):
            row = longest[kind]
            assert row["call"] == call and (kind == "join" or row[field] == int(tids[kind])), (row, tids)
        assert longest["pipe"]["object_name"] == str(Path("fifo").resolve())
        assert ("fgets", "pipe") in [(row["call"], row["object"]) for row in calls_from("read_command")]
        assert int(tids["join"]) in [event.get("joined_tid") for event in of_type(dump(TRACE), "stall")]


def quick_calls() -> None:
    record("sh", "-c", f"'{WORKLOAD}' quick; true")
    assert of_type(dump(TRACE), "stall") == []
    record(WORKLOAD, "compute", under=(CONFINED,))
    assert {"hot_function", "main"} <= sampled_functions(TRACE)
    record(WORKLOAD, "compute", options=("--collect=-PROFILE",))
    assert not sampled_functions(TRACE)


def loops() -> None:
    # A call of poll() or select() is a loop from its second time on.
    for call, turns in ("epoll", 30), ("poll", 29), ("select", 29):
        record(WORKLOAD, call)
        begins = of_type(dump(TRACE), "begin")
        assert [event.get("cat") for event in begins] == ["idle", None] * turns, begins
        assert {event["name"] for event in begins[1::2]} == {"loop"}
        assert by_name(ask("report", TRACE)["scopes"])["loop"]["max_ns"] >= 99 * MILLISECOND
        [reply] = calls_from("wait_for_reply")
        assert (reply["call"], reply["object"], reply["scope"], reply["count"]) == ("poll", "pipe", "loop", 2), reply


def check_frames(count: int) -> None:
    events = dump(TRACE)
    assert len(of_type(events, "frame", "present")) == count
    assert [event["cat"] for event in of_type(events, "begin", "present")] == ["idle"] * count


def frames() -> None:
    for way in (["glXSwapBuffers"], ["SDL_GL_SwapWindow"], ["draw_linked"],
                ["eglSwapBuffersWithDamageKHR", "eglGetProcAddress"]):
        assert record(WORKLOAD, "frames", GRAPHICS, *way).stdout == "20190\n"
        check_frames(20)
        assert not calls_from("present")


def vulkan() -> None:
    program = PROGRAMS / "vulkan"
    if not program.exists() or not shutil.which("xvfb-run"):
        skip("Vulkan's loader, XCB or Xvfb is missing")
    if subprocess.run(["xvfb-run", "-a", program], check=False).returncode == 77:
        skip("there is no Vulkan device")
    # The X server is recorded too, and starts first. The trace with frames still gets the name that was asked for.
    record("xvfb-run", "-a", program)
    check_frames(20)
    assert ask("info", TRACE)["pid"] not in [event["tid"] for event in of_type(dump(TRACE), "begin", "loop")]


def behaviour() -> None:
    for preloads in "", str(PROGRAMS / "other.so"):
        untraced = run(WORKLOAD, "behave", GRAPHICS, LD_PRELOAD=preloads)
        assert untraced.count("cleaned up") == 4 and "finds itself: 1" in untraced, untraced
        assert record(WORKLOAD, "behave", GRAPHICS, LD_PRELOAD=preloads).stdout == untraced
        assert calls_from("main")
    record(WORKLOAD, "end_main")
    # setpriv keeps its capabilities across setuid(), in its own thread alone.
    record(*NOBODY, "true")


def children() -> None:
    script = Path("launch")
    script.write_text(f"#!/bin/sh\necho a | grep a | cat\nsleep 0.1\nenv timeout 100 '{WORKLOAD}' epoll\nls\n")
    script.chmod(0o755)
    record("./launch")
    assert traces() == [TRACE] and ask("info", TRACE)["program"] == "workload"

    record(WORKLOAD, "fork")
    [child] = [trace for trace in traces() if "hot_function" in sampled_functions(trace)]
    assert any("short_sleep" in row["callers"] for row in ask("report", child)["stalls"])

    record("sleep", "0.1")
    assert [row["object"] for row in ask("report", TRACE)["stalls"]] == ["sleep"]
    assert "recorded nothing" in record(WORKLOAD, "compute", options=("--no-preload",)).stderr


def linked() -> None:
    for launcher in "", "env":
        record(*launcher.split(), PROGRAMS / "traced")
        assert traces() == [TRACE] and [event["name"] for event in of_type(dump(TRACE), "begin")] == ["own scope"]
        assert "preload" not in ask("info", TRACE)["metadata"]

    record(WORKLOAD, "plugin", PROGRAMS / "plugin.so")
    assert traces() == [TRACE] and calls_from("short_sleep")
    assert [row["scope"] for row in calls_from("traced_work")] == ["own scope"]


def refusals() -> None:
    Path("hello.c").write_text('#include <stdio.h>\nint main(void) { fputs("running\\n", stderr); }\n')
    run(COMPILER, "-static", "hello.c", "-o", "static")
    said = record("./static").stderr
    assert said.index("statically linked") < said.index("running"), said

    if os.geteuid() != 0 or os.statvfs(".").f_flag & os.ST_NOSUID or "NoNewPrivs:\t1" in Path(
            "/proc/self/status").read_text():
        skip("a set-uid program cannot be made here")
    run(COMPILER, "hello.c", "-o", "other_user")
    os.chown("other_user", 65534, 65534)
    os.chmod("other_user", 0o4755)
    said = record("./other_user").stderr
    assert said.index("set-uid") < said.index("running"), said


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        {case.__name__: case for case in (waits, quick_calls, loops, frames, vulkan, behaviour, children, linked,
                                          refusals)}[sys.argv[1]]()
