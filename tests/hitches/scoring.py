"""Plays scenes as an ordinary user, and compares their explanations with what was planted."""
import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tests.kernel.bed import NOBODY
from tests.support.script import Json, ask, run


@dataclass
class Verdict:
    is_right: bool        # the first cause of the planted hitch has the planted root, and its text the planted words
    is_first: bool        # it is also the worst hitch
    blames_falsely: bool  # one of its causes was followed to a scope that has nothing to do with it
    text: str


def list_scenes(program: str | Path) -> list[tuple[str, str]]:
    """The group and the name of each."""
    return [(line.split()[0], line.split()[1]) for line in run(program).splitlines()]


def play(wrapper: Sequence[str], program: str | Path, name: str, folder: Path) -> tuple[Path, str]:
    """Returns one trace of all its processes, and what it printed. `folder` is made, and becomes the working one."""
    folder.mkdir()
    for each in (folder.parent, folder):
        each.chmod(0o1777)
    os.chdir(folder)
    output = run(*wrapper, *NOBODY, shutil.copy(program, folder), name, TACHO_TRACE=str(folder / "%p.tacho"),
                 TACHO_BUFFER_DIR=str(folder))
    traces = list(folder.glob("*.tacho"))
    if len(traces) == 1:
        return traces[0], output
    run(os.environ["TACHO"], "merge", *traces, "-o", folder / "merged.tacho")
    return folder / "merged.tacho", output


def judge(trace: Path, printed: str) -> Verdict:
    truth: Json = json.loads(printed)
    slowest = ask("explain", trace, *truth["explain"].split(), "--top", "100")["slowest"]
    planted = next(each for each in slowest if each["args"].get("n") == truth["n"])
    causes = planted["causes"]
    root = causes[0]["root"]
    text = "\n".join([planted["text"], *(line for cause in causes for line in cause["text"])])
    has_words = all(word in text for word in truth["words"].split())
    large = [cause for cause in causes if 10 * cause["excess_ns"] > causes[0]["excess_ns"]]
    return Verdict((root["scope"], root["kind"]) == (truth["scope"], truth["kind"]) and has_words and planted["hitch"],
                   planted is slowest[0],
                   any(cause["root"]["scope"] not in (truth["scope"], cause["scope"]) for cause in large), text)
