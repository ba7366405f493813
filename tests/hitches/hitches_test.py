#!/usr/bin/python3
"""Plays scenes with perf events and under a filter that forbids them, and checks their explanations.

    hitches_test.py CONFINED SCENES GROUP
    hitches_test.py CONFINED GAME demo
    hitches_test.py CONFINED SCENES guest     plays some on Debian's kernel, whose defaults refuse perf events
"""
import os
import sys
import tempfile
from pathlib import Path

from tests.guest.guest_test import boot, need
from tests.hitches.scoring import judge, list_scenes, play
from tests.kernel.bed import need_source
from tests.support.script import ask, by_name, skip

# An emulator is too slow for the scenes whose threads must keep pace with each other.
IN_GUEST = ("compute", "pipe_read", "crowded", "faults", "plain_mutex")


def check_scene(trace: Path, printed: str) -> None:
    verdict = judge(trace, printed)
    assert verdict.is_right, f"{trace}: {printed}{verdict.text}"


def check_demo(trace: Path, _printed: str) -> None:
    frames = ask("explain", trace, "main", "--top", "100")["slowest"]
    roots = {frame["number"]: frame["causes"][0]["root"] for frame in frames if frame["causes"]}
    assert (roots[45]["scope"], roots[45]["kind"]) == ("physics", "running"), (trace, roots[45])
    assert (roots[90]["scope"], roots[90]["kind"]) == ("read level", "blocked"), (trace, roots[90])
    # Which of the next frames and scopes lose the CPU to the shader compilers is up to the scheduler.
    worst = next(frame["number"] for frame in frames if 135 <= frame["number"] < 143)
    assert roots[worst]["kind"] == "preempted", (trace, roots[worst])


def check_in_guest(program: Path, folder: Path) -> None:
    need("qemu-system-x86_64")
    # The program has the same path in the guest, so that the host finds its symbols.
    boot("amd64", "qemu64", f"""
        mkdir -p '{program.parent}'; cp '/bin/{program.name}' '{program}'
        for way in refused allowed; do
          for name in {" ".join(IN_GUEST)}; do
            su nobody -c "TACHO_TRACE=/out/$way-$name.tacho '{program}' $name" >/out/$name.json
          done
          sysctl kernel.perf_event_paranoid=2
        done
        """, folder, program)
    for way in ("refused", "allowed"):
        for name in IN_GUEST:
            trace = folder / f"{way}-{name}.tacho"
            assert by_name(ask("info", trace)["sources"])["CSWITCH"]["available"] == (way == "allowed"), trace.name
            check_scene(trace, (folder / f"{name}.json").read_text())


def main(confined: str, program: str, group: str, folder: Path) -> None:
    if group == "guest":
        check_in_guest(Path(program), folder)
        return
    if len(os.sched_getaffinity(0)) < 2:
        skip("the scenes need two CPUs")
    names = ["demo"] if group == "demo" else [name for each, name in list_scenes(program) if each == group]
    assert names
    for way, wrapper in (("confined", (confined, "--kill")), ("allowed", ())):
        for name in names:
            trace, printed = play(wrapper, program, name, folder / f"{way}-{name}")
            if way == "allowed":
                need_source(trace, "CSWITCH")
            else:
                assert not by_name(ask("info", trace)["sources"])["CSWITCH"]["available"]
            (check_demo if group == "demo" else check_scene)(trace, printed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], sys.argv[2], sys.argv[3], Path(temporary))
