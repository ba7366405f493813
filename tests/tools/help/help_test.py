#!/usr/bin/python3
"""Tests of --help, the man page and the shell completions: help_test.py CASE."""
import os
import pty
import re
import select
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.script import run, skip

TACHO = os.environ["TACHO"]
PATIENCE = 180  # seconds, for a busy machine

# What is typed before Tab, and the words that it must turn into. complete_in() makes these files.
COMPLETIONS = {
    "tacho expl": "explain",
    "tacho help sym": "help symbolize",
    "tacho report --by-t": "report --by-thread",
    "tacho report --json ga": "report --json game.tacho",
    "tacho report game.tacho my": "report game.tacho my trace.tacho",
    "tacho report --top ga": "report --top ga",
    "tacho export 'my trace.tacho' -f pe": "export my trace.tacho -f perfetto",
    "tacho export --format=ot": "export --format=otlp",
    "tacho dump --output=ga": "dump --output=game.tacho",
    "tacho dump --symbols g": "dump --symbols gpu/",
    "tacho record -- a-prog": "record -- a-program",
    "tacho record a-program --no-p": "record a-program --no-p",
    "tacho completion z": "completion zsh",
    f"tacho pause {os.getpid()}": f"pause {os.getpid()}",
    "tacho unknown ga": "unknown ga",
}


def need(program: str) -> None:
    if not shutil.which(program):
        skip(f"{program} is missing")


def help_by_command() -> dict[str, str]:
    listing = run(TACHO, "--help").split("Commands:\n")[1].split("\n\n")[0]
    names = re.findall(r"^  (\w+)", listing, re.MULTILINE)
    assert {"record", "view", "completion"} <= set(names)
    return {name: run(TACHO, name, "--help") for name in names}


def options_in(text: str) -> set[str]:
    return set(",".join(re.findall(r"^  (-\S+)", text, re.MULTILINE)).split(","))


def examples_in(text: str) -> list[str]:
    return [line.strip() for line in re.split(r"^ *Examples?:\n", text, flags=re.MULTILINE)[1].strip().splitlines()]


def every_command_has_an_example(_folder: Path) -> None:
    assert examples_in(run(TACHO, "--help"))
    for name, text in help_by_command().items():
        assert re.search(r"^Examples?:\n  \S", text, re.MULTILINE), f"{name} has no example"
        for example in examples_in(text):
            assert f"tacho {name}" in example, example
            own = re.split(r" \| | -- ", example.split(f"tacho {name}")[1])[0]
            assert set(re.findall(r" (--?[a-z][\w-]*)", own)) <= options_in(text), example


def the_man_page_has_all_the_help(folder: Path) -> None:
    need("man")
    need("groff")
    run(TACHO, "man", "-o", folder / "tacho.1")
    shown = subprocess.run(["man", "--warnings=w", "-l", folder / "tacho.1"], capture_output=True, encoding="utf-8",
                           env={"PATH": os.environ["PATH"], "MANWIDTH": "120", "LC_ALL": "C.UTF-8"}, check=True)
    assert shown.stderr == ""
    sections = re.split(r"^   (\w+)$", shown.stdout, flags=re.MULTILINE)
    by_name = dict(zip(sections[1::2], sections[2::2]))
    for name, text in help_by_command().items():
        assert options_in(text) - {"-h", "--help"} <= set(re.split(r"[\s,]+", by_name[name])), name
        assert examples_in(text) == examples_in(by_name[name].split("\nTacho ")[0])


def complete_in(folder: Path, *shell: str, setup: str) -> None:
    """Types each line into the real shell, on a terminal, and then Tab and Enter."""
    need(shell[0])
    for name in ("gpu", "bin"):
        (folder / name).mkdir()
    for name in ("game.tacho", "my trace.tacho", "bin/a-program"):
        (folder / name).touch(0o700)
    (folder / "bin/tacho").write_text(
        f'#!/bin/sh\ncase "$*" in *--line*|*" -o script") exec "{TACHO}" "$@";; esac\necho "<<$*>>"\n')
    (folder / "bin/tacho").chmod(0o700)

    ours, theirs = pty.openpty()
    environment = {"PATH": f"{folder}/bin:{os.environ['PATH']}", "HOME": str(folder), "TERM": "dumb"}
    with subprocess.Popen(["setsid", "--ctty", *shell], stdin=theirs, stdout=theirs, stderr=theirs, cwd=folder,
                          env=environment) as process:
        def enter(line: str) -> str:
            os.write(ours, f"{line}\n".encode())
            heard = b""
            while not (found := re.search(b"<<(.*)>>", heard)):
                assert select.select([ours], [], [], PATIENCE)[0], heard
                heard += os.read(ours, 4096)
            return found[1].decode()

        try:
            enter(f"tacho completion {shell[0]} -o script; {setup}; tacho ready")
            for typed, expected in COMPLETIONS.items():
                # zsh takes back the slash after a folder's name at Enter.
                assert (got := enter(f"{typed}\t")).rstrip("/") == expected.rstrip("/"), f"{typed} became {got}"
        finally:
            process.kill()


def bash_completes(folder: Path) -> None:
    complete_in(folder, "bash", "--norc", setup="source ./script")


def zsh_completes(folder: Path) -> None:
    complete_in(folder, "zsh", "--no-rcs", setup="mv script _tacho; fpath+=$PWD; autoload compinit; compinit -u")


def fish_completes(folder: Path) -> None:
    complete_in(folder, "fish", "--no-config", setup="source ./script")


if __name__ == "__main__":
    cases = (every_command_has_an_example, the_man_page_has_all_the_help, bash_completes, zsh_completes, fish_completes)
    with tempfile.TemporaryDirectory() as scratch:
        {case.__name__: case for case in cases}[sys.argv[1]](Path(scratch))
