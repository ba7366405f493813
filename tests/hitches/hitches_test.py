#!/usr/bin/python3
"""Plays a scene as an ordinary user, with perf events and under a filter that forbids them, and checks its explanation.

    hitches_test.py CONFINED SCENES NAME
    hitches_test.py CONFINED GAME demo
    hitches_test.py CONFINED SCENES guest     plays them all on Debian's kernel, whose defaults refuse perf events
"""
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from tests.guest.guest_test import boot, need
from tests.kernel.bed import NOBODY, need_source
from tests.support.script import Json, ask, by_name, dump, run


def root_of(cause: Json) -> tuple[str, str]:
    """The scope and the kind of time at the end of a cause's chain of waits. A rival for the CPU is no part of it."""
    links = [link for link in cause["waited_for"] if link["relation"] != "cpu" and link["meanwhile"]]
    root = links[-1]["meanwhile"][0] if links else cause
    return root["scope"], root["kind"]


def check_scene(trace: Path, truth: Json) -> None:
    frames = ask("explain", trace, "main", "--top", "100")["slowest"]
    planted = next(frame for frame in frames if frame["args"]["n"] == truth["n"])
    text = json.dumps(planted["text"]) + "".join(json.dumps(cause["text"]) for cause in planted["causes"])
    assert root_of(planted["causes"][0]) == (truth["scope"], truth["kind"]), (trace.name, truth, text)
    assert all(word in text for word in truth["words"].split()), (trace.name, truth, text)


def check_demo(trace: Path) -> None:
    frames = ask("explain", trace, "main", "--top", "100")["slowest"]
    starts = sorted(event["ts"] for event in dump(trace) if event["type"] == "frame")
    causes = {starts.index(frame["ts"]): frame["causes"] for frame in frames}
    assert root_of(causes[45][0]) == ("physics", "running"), (trace.name, causes[45])
    assert root_of(causes[90][0]) == ("read level", "blocked"), (trace.name, causes[90])
    # Which scope loses the CPU to the shader compilers is up to the scheduler.
    assert root_of(causes[135][0])[1] == "preempted", (trace.name, causes[135])


def check_in_guest(program: Path, folder: Path) -> None:
    need("qemu-system-x86_64")
    names = run(program).split()
    # The program has the same path in the guest, so that the host finds its symbols.
    boot("amd64", "qemu64", f"""
        mkdir -p '{program.parent}'; cp '/bin/{program.name}' '{program}'
        for way in refused allowed; do
          for name in {" ".join(names)}; do
            su nobody -c "TACHO_TRACE=/out/$way-$name.tacho '{program}' $name" >/out/$name.json
          done
          sysctl kernel.perf_event_paranoid=2
        done
        """, folder, program)
    for way in ("refused", "allowed"):
        for name in names:
            trace = folder / f"{way}-{name}.tacho"
            assert by_name(ask("info", trace)["sources"])["CSWITCH"]["available"] == (way == "allowed"), trace.name
            check_scene(trace, json.loads((folder / f"{name}.json").read_text()))


def main(confined: str, program: str, name: str, folder: Path) -> None:
    if name == "guest":
        check_in_guest(Path(program), folder)
        return
    folder.chmod(0o1777)
    os.chdir(folder)
    command = (*NOBODY, shutil.copy(program, folder), name)
    for way, wrapper in (("confined", (confined, "--kill")), ("allowed", ())):
        trace = folder / f"{way}.tacho"
        output = run(*wrapper, *command, TACHO_TRACE=str(trace), TACHO_BUFFER_DIR=str(folder))
        if way == "allowed":
            need_source(trace, "CSWITCH")
        else:
            assert not by_name(ask("info", trace)["sources"])["CSWITCH"]["available"]
        if name == "demo":
            check_demo(trace)
        else:
            check_scene(trace, json.loads(output))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], sys.argv[2], sys.argv[3], Path(temporary))
