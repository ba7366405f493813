#!/usr/bin/python3
"""Follows a page of the manual as a reader would, with an installed Tacho: guide_test.py PAGE PREFIX.

A block whose first line is a comment with a file's name is saved as that file. The `sh` blocks then run in order, in
one shell. Comments of the form <!-- test: DIRECTIVE --> on the lines before a block say more:

    skip             before `sh`: do not run it
    status N         before `sh`: it exits with N instead of 0
    wait for GLOB    before `sh`: first wait until such a file exists
    prints REGEX     before `text`: this block and the real output of the `sh` block before it both match

Each `text` block needs a `prints`. Match names and counts, and never a time, which depends on the machine.
"""
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.support.script import ROOT, skip

BLOCK = re.compile(r"((?:^<!-- test: [^\n]* -->\n)*)^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
DIRECTIVE = re.compile(r"<!-- test: (skip|status|wait for|prints) ?(.*) -->")
FILE_NAME = re.compile(r"(?://|#) (\w+\.\w+)\n")
PAGE_LIMIT_S = 300


class Block(NamedTuple):
    line: int
    language: str
    text: str
    directives: list[tuple[str, str]]

    def values(self, directive: str) -> list[str]:
        return [value for name, value in self.directives if name == directive]

    def is_run(self) -> bool:
        return self.language == "sh" and not self.values("skip")

    def log(self, folder: Path) -> Path:
        return folder / f"line-{self.line}.log"


def read_blocks(page: str) -> list[Block]:
    blocks = [Block(page.count("\n", 0, found.start(3)), found[2], found[3], DIRECTIVE.findall(found[1]))
              for found in BLOCK.finditer(page)]
    assert sum(len(block.directives) for block in blocks) == page.count("<!-- test"), "a stray directive"
    return blocks


def as_script(block: Block, folder: Path) -> str:
    """The block's commands, which end the shell unless they exit with the expected status."""
    lines = [f"exec >'{block.log(folder)}' 2>&1"]
    lines += [f"until compgen -G '{glob}' >/dev/null; do sleep 0.1; done" for glob in block.values("wait for")]
    if status := block.values("status"):
        lines += ["status=0", f"{{ {block.text}}} || status=$?", f"[[ $status == {status[0]} ]]"]
    else:
        lines.append(block.text)
    return "\n".join(lines) + "\n"


def environment(prefix: Path, folder: Path) -> dict[str, str]:
    packages = next(prefix.rglob("tacho.pc")).parent
    # With a buffer folder of its own, no other test's process recovers what the page kills.
    (folder / "buffers").mkdir()
    return {key: value for key, value in os.environ.items() if not key.startswith("TACHO_")} | {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}", "PKG_CONFIG_PATH": str(packages),
        "LD_LIBRARY_PATH": str(packages.parent), "TACHO_BUFFER_DIR": str(folder / "buffers")}


def run_shell(script: str, prefix: Path, folder: Path) -> bool:
    """Returns whether the script succeeded in time. It ends whatever the script has left running."""
    with subprocess.Popen(["bash", "-ec", script], cwd=folder, env=environment(prefix, folder),
                          stdin=subprocess.DEVNULL, start_new_session=True) as shell:
        try:
            return shell.wait(PAGE_LIMIT_S) == 0
        except subprocess.TimeoutExpired:
            return False
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


def follow(page: str, prefix: Path, folder: Path) -> None:
    blocks = read_blocks((ROOT / page).read_text(encoding="utf-8"))
    for block in blocks:
        if name := FILE_NAME.match(block.text):
            (folder / name[1]).write_text(block.text, encoding="utf-8")

    commands = [block for block in blocks if block.is_run()]
    assert commands and any(block.language == "text" for block in blocks), f"{page} has nothing to check"
    if not run_shell("".join(as_script(block, folder) for block in commands), prefix, folder):
        last = [block for block in commands if block.log(folder).exists()][-1]
        sys.exit(f"{page}:{last.line}: failed or hung:\n{last.text}\n{last.log(folder).read_text(encoding='utf-8')}")

    for command, shown in zip(blocks, blocks[1:]):
        if shown.language != "text":
            continue
        where = f"{page}:{shown.line}"
        assert command.is_run() and shown.values("prints"), f"{where}: this output is not checked"
        printed = command.log(folder).read_text(encoding="utf-8")
        for pattern in shown.values("prints"):
            assert re.search(pattern, shown.text), f"{where}: the page does not show {pattern}"
            assert re.search(pattern, printed), f"{where}: the commands did not print {pattern}:\n{printed}"


def main(page: str, prefix: str) -> None:
    for program in "c++", "pkg-config", "make":
        if not shutil.which(program):
            skip(f"{program} is missing")
    with tempfile.TemporaryDirectory() as folder:
        follow(page, Path(prefix).resolve(), Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
