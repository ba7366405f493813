#!/usr/bin/python3
"""Compiles each C and C++ block of the manual, with tracing and without.

    snippets_test.py COMPILER [CUDA_INCLUDE_DIR]...

A block that defines no function is the body of one. snippet_context.hpp declares what the blocks take for granted.
"""
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tests.support.script import ROOT, skip

BLOCK = re.compile(r"^( *)```(c|cpp|c\+\+)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
INCLUDE = re.compile(r"^ *#include.*$", re.MULTILINE)
FUNCTION = re.compile(r"^(?!else)[\w:<>*&]+ [\w:<>*& ]+\(.*\) \{", re.MULTILINE)


class Snippet(NamedTuple):
    page: Path
    line: int
    is_c: bool
    text: str

    def source(self) -> str:
        includes = INCLUDE.findall(self.text)
        if not any("<tacho/" in line for line in includes):
            includes += [f"#include <tacho/{name}>" for name in
                         (["tacho.h"] if self.is_c else ["tacho.hpp", "lock.hpp", "coroutine.hpp"] if self.awaits()
                          else ["tacho.hpp", "lock.hpp"])]
        if not self.is_c:
            includes.append('#include "tests/project/snippet_context.hpp"')
        code = f'#line {self.line} "{self.page}"\n' + INCLUDE.sub("", self.text)
        return "\n".join([*includes, code if FUNCTION.search(code) else f"void snippet(void) {{\n{code}}}\n"])

    def awaits(self) -> bool:
        return "co_await" in self.text

    def errors(self, compiler: str, *flags: str) -> str:
        language = ["-xc", "-std=c11"] if self.is_c else ["-xc++", "-std=c++20" if self.awaits() else "-std=c++17"]
        done = subprocess.run([compiler, *language, "-fsyntax-only", "-Werror", f"-I{ROOT}", f"-I{ROOT}/include",
                               f"-I{ROOT}/adapters/tracy/public", *flags, "-"],
                              input=self.source(), capture_output=True, text=True, check=False)
        return "" if done.returncode == 0 else f"{self.page}:{self.line} does not compile:\n{done.stderr}"


def snippets() -> Iterator[Snippet]:
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        text = page.read_text(encoding="utf-8")
        for block in BLOCK.finditer(text):
            yield Snippet(page, text.count("\n", 0, block.start(3)) + 1, block[2] == "c", block[3])


def main(compiler: str, *cuda_folders: str) -> None:
    if not shutil.which(compiler):
        skip(f"{compiler} is missing")
    found = list(snippets())
    assert any(each.page.name == "README.md" for each in found) and any(each.is_c for each in found)
    assert Snippet(Path("wrong.md"), 1, False, "TRACE_SCOPES();\n").errors(compiler)
    cuda = [f"-isystem{folder}" for folder in cuda_folders]
    found = [each for each in found if cuda or "<tacho/cuda.hpp>" not in each.text]
    errors = "".join(each.errors(compiler, *cuda) or each.errors(compiler, *cuda, "-DTACHO_DISABLE") for each in found)
    if errors:
        sys.exit(errors)


if __name__ == "__main__":
    main(*sys.argv[1:])
