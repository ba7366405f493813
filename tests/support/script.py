"""For the tests that are Python scripts."""
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NoReturn

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]


def skip(reason: str) -> NoReturn:
    """Skip only for what the machine or the build lacks, and find that out without the product."""
    if isinstance(failure := sys.exc_info()[1], AssertionError):
        raise failure
    print("skipped:", reason)
    sys.exit(77)


def run(*command: str | Path, status: int = 0, **settings: str) -> str:
    """Returns the output of a command whose only TACHO_ variables are `settings`."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("TACHO_")} | settings
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    assert done.returncode == status, f"{command} ended with {done.returncode}:\n{done.stdout[-4000:]}"
    return done.stdout


def json_lines(text: str) -> list[Json]:
    return [json.loads(line) for line in text.split("\n") if line]


def dump(trace: Path) -> list[Json]:
    return json_lines(run(os.environ["TACHO"], "dump", trace))


def ask(command: str, trace: Path, *options: str) -> Json:
    answer: Json = json.loads(run(os.environ["TACHO"], command, trace, *options, "--json"))
    return answer


def by_name(rows: list[Json]) -> dict[str, Json]:
    return {row["name"]: row for row in rows}
