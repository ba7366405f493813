#!/usr/bin/python3
"""Runs an example and reads its trace: examples_test.py NAME PROGRAM."""
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.script import ask, by_name, dump, run, skip


def game(program: str, trace: Path) -> None:
    run(program, TACHO_TRACE=str(trace))
    report = ask("report", trace)
    scopes = by_name(report["scopes"])
    assert by_name(report["frames"])["main"]["count"] == 180
    assert [scopes[name]["count"] for name in ("physics", "animate", "draw", "stream area")] == [180, 180, 180, 1]
    if by_name(report["sources"])["CSWITCH"]["available"]:
        assert scopes["read level"]["blocked_ns"] > 0
        assert scopes["compile shaders"]["preempted_ns"] > 0
    causes = [cause for frame in ask("explain", trace, "--top", "100")["slowest"] for cause in frame["causes"]]
    assert "stream area" in [link["scope"] for cause in causes for link in cause["waited_for"]]


def server(program: str, trace: Path) -> None:
    assert run(program, TACHO_TRACE=str(trace)) == "Served 3600 requests.\n"
    report = ask("report", trace)
    assert by_name(report["scopes"])["request"]["count"] == 3600
    assert "Store::checkpoint" in [holder["scope"] for holder in by_name(report["locks"])["store"]["behind"]]
    causes = [cause for request in ask("explain", trace, "--top", "100")["slowest"] for cause in request["causes"]]
    assert "Store::checkpoint" in [link["scope"] for cause in causes for link in cause["waited_for"]]


def crash(program: str, trace: Path) -> None:
    run("prlimit", "--core=0", program, status=-signal.SIGSEGV, TACHO_TRACE=str(trace))
    info = ask("info", trace)
    assert "reserve" in info["crash"]["stack"][0], info["crash"]
    still_open = by_name(info["threads"])["orders"]["open"]
    assert [scope["name"] for scope in still_open] == ["serve", "reserve"]
    assert still_open[0]["args"] == {"order": 1004, "item": "anchor"}


def word_count(program: str, trace: Path) -> None:
    text = trace.with_name("text")
    text.write_text("one two\n three")
    assert run(program, text, text, TACHO_TRACE=str(trace)) == "6\n"
    assert [event["value"] for event in dump(trace) if event["type"] == "counter"] == [3, 6]


def render(program: str, trace: Path) -> None:
    done = subprocess.run([program], env={"TACHO_TRACE": str(trace)}, capture_output=True, text=True, check=False)
    if done.stderr.startswith("There is no OpenGL"):
        skip(done.stderr)
    assert (done.returncode, done.stdout[:20]) == (0, "Rendered 120 frames."), done
    report = ask("report", trace)
    assert (report["tracks"][0]["spans"], report["tracks"][0]["dropped"]) == (360, 0)
    bound_by = by_name(report["frames"])["main"]["bound_by"]
    assert min(bound_by["cpu"], bound_by["gpu"], bound_by["pacing"]) >= 1, bound_by
    hitches = ask("explain", trace, "--top", "20")["slowest"]
    on_cpu = next(frame for frame in hitches if frame["number"] == 40)["causes"]
    assert on_cpu[0]["root"]["scope"] == "find paths" and "gpu" not in [cause["root"]["kind"] for cause in on_cpu]
    on_gpu = next(frame for frame in hitches if 80 <= frame["number"] <= 82)["causes"][0]["root"]
    assert (on_gpu["scope"], on_gpu["kind"], on_gpu["submitted"]["scope"]) == ("shadows", "gpu", "render"), on_gpu


if __name__ == "__main__":
    if len(sys.argv) < 3:
        skip("the build lacks what this example needs")
    with tempfile.TemporaryDirectory() as folder:
        cases = {"game": game, "server": server, "crash": crash, "word_count": word_count, "render": render}
        cases[sys.argv[1]](sys.argv[2], Path(folder, "t.tacho"))
