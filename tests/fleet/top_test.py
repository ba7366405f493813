#!/usr/bin/python3
"""`tacho top` on running programs."""
import json
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.fleet.bed import TACHO, main, record, running, totals, wait_until
from tests.support.script import Json, by_name, run, skip

FOR_EVER = 10**9


@contextmanager
def watching(target: object, *options: str) -> Iterator[Iterator[Json]]:
    command = [TACHO, "top", str(target), "--json", "-d", "200ms", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as top:
        try:
            assert top.stdout
            yield map(json.loads, top.stdout)
        finally:
            top.terminate()


def await_the_hitch(updates: Iterator[Json]) -> Json:
    for _, update in zip(range(600), updates):
        for hitch in update["hitches"]:
            if hitch["name"] == "main" and hitch["root"] and hitch["root"]["scope"] == "read level":
                assert hitch["duration_ns"] >= 150e6 and hitch["root"]["kind"] == "blocked"
                assert len({(each["name"], each["ts"]) for each in update["hitches"]}) == len(update["hitches"])
                return update
    raise AssertionError("the hitch was never shown")


def check_figures(update: Json) -> None:
    frames, scopes = by_name(update["series"])["main"], by_name(update["scopes"])
    assert frames["p50_ns"] >= 5e6 and abs(scopes["update"]["count"] - 20 * frames["count"]) <= 40
    assert update["scopes"][-1]["name"] == "present" and scopes["present"]["blocked_ns"] > 0


def follows_a_stream(folder: Path) -> None:
    with running(folder / "game.tacho", FOR_EVER, 20, 5000) as game, watching(game.pid) as updates:
        check_figures(await_the_hitch(updates))
        game.kill()
        assert list(updates)[-1]["ended"]


def follows_a_ring(folder: Path) -> None:
    trace = folder / "game.tacho"
    with running(trace, FOR_EVER, 20, 5000, TACHO_MODE="ring", TACHO_BUFFER="1M"), watching(trace) as updates:
        check_figures(await_the_hitch(updates))


def follows_rotated_files(folder: Path) -> None:
    """The buffer cannot be read here, as from outside a container."""
    trace = folder / "game.tacho"
    with running(trace, FOR_EVER, 20, 5000, TACHO_MAX_SIZE="200K") as game:
        (buffer,) = folder.glob("*.buffer")
        buffer.chmod(0o666)
        with watching(trace) as updates:
            check_figures(await_the_hitch(updates))
            # It must go on to the files that come next.
            before = set(folder.glob("game.*.tacho"))
            for update in updates:
                assert not update["ended"]
                if len(set(folder.glob("game.*.tacho")) - before) >= 2:
                    break
            game.terminate()
            assert list(updates)[-1]["ended"]


def counts_each_event_once(folder: Path) -> None:
    for mode in "stream", "ring":
        trace = folder / f"{mode}.tacho"
        with running(trace, 300, 100, 5000, TACHO_MODE=mode) as game, watching(game.pid, "--window", "1h") as updates:
            last = list(updates)[-1]
        shown = {row["name"]: row["count"] for row in last["series"] + last["scopes"]}
        reported = totals(trace) | totals(trace, key="frames")
        assert shown == {name: figures[0] for name, figures in reported.items() if figures[0] > 0}, (shown, reported)
        finished = json.loads(run(TACHO, "top", trace, "--json", "--window", "1h"))
        assert by_name(finished["scopes"])["descend"]["total_ns"] == reported["descend"][1]


def fills_a_terminal(folder: Path) -> None:
    if not shutil.which("tmux"):
        skip("tmux is missing")

    def tmux(*arguments: str) -> str:
        return run("tmux", "-S", folder / "tmux", "-f", "/dev/null", *arguments)

    def screen() -> str:
        return tmux("capture-pane", "-p")

    def wait_for(pattern: str) -> None:
        wait_until(lambda: re.search(pattern, screen(), re.DOTALL), screen)

    with running(folder / "game.tacho", FOR_EVER, 20, 5000) as game:
        tmux("new-session", "-d", "-x", "80", "-y", "24", "sh")
        try:
            for ending in "q", "C-c":
                tmux("send-keys", f"clear; echo be''fore; '{TACHO}' top {game.pid}; echo status $?; stty -a", "Enter")
                wait_for(r'^\S+ \(pid \d+\) on .*Frame or request.*main.*Blocked.*update.*"read level" blocked')
                assert "before" not in screen()
                tmux("resize-window", "-x", "50", "-y", "8")
                wait_for(r"^\S+ \(pid \d+\) on [^\n]*\n\nFrame or request[^\n]*\n(\S[^\n]*\n)+\nLatest hitches")
                tmux("resize-window", "-x", "80", "-y", "24")
                tmux("send-keys", ending)
                wait_for(r"before.*status 0.*\sicanon.*\secho\s")
        finally:
            tmux("kill-server")


def names_each_mistake(folder: Path) -> None:
    record(folder / "odd.tacho", "odd")
    (folder / "notes.txt").write_text("These notes are long enough to be taken for a header.")
    with subprocess.Popen(["sleep", "100"]) as untraced:
        for arguments, cause in [([str(untraced.pid)], "without TACHO_TRACE"), ([f"{folder}/no.tacho"], "No such file"),
                                 ([f"{folder}/notes.txt"], "not a trace"), (["1", "-d", "fast"], "--interval")]:
            done = subprocess.run([TACHO, "top", *arguments], capture_output=True, text=True, check=False)
            assert done.returncode == 2 and cause in done.stderr, done
        untraced.kill()
    text = run(TACHO, "top", folder / "odd.tacho")
    assert r"\x1b[31m" in text and "\x1b" not in text and "ended" in text


if __name__ == "__main__":
    main(follows_a_stream, follows_a_ring, follows_rotated_files, counts_each_event_once, fills_a_terminal,
         names_each_mistake)
