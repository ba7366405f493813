#!/usr/bin/python3
"""Every relative link of the manual leads to a file, and every #anchor to a heading, as GitHub names them."""
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tests.support.script import ROOT

CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
CODE_SPAN = re.compile(r"`[^`\n]*`")
HEADING = re.compile(r"^#+ +(.*)", re.MULTILINE)
TARGET = re.compile(r"\]\(([^)\s]+)[^)]*\)")


def prose(page: Path) -> str:
    """The page without its code blocks, whose lines become empty."""
    return CODE_BLOCK.sub(lambda block: "\n" * block[0].count("\n"), page.read_text(encoding="utf-8"))


@cache
def anchors(page: Path) -> set[str]:
    titles = [TARGET.sub("", title).strip().lower() for title in HEADING.findall(prose(page))]
    counts = Counter(re.sub(r"[^\w\- ]", "", title).replace(" ", "-") for title in titles)
    return {f"{name}-{repeat}" if repeat else name for name, count in counts.items() for repeat in range(count)}


def broken_links(page: Path) -> Iterator[str]:
    text = CODE_SPAN.sub("", prose(page))
    for link in TARGET.finditer(text):
        url = urlsplit(link[1])
        if url.scheme:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        if not target.exists() or (url.fragment and target.suffix == ".md" and url.fragment not in anchors(target)):
            line = text.count("\n", 0, link.start()) + 1
            yield f"{page}:{line}: {link[1]} leads nowhere"


def check_the_checker() -> None:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "page.md"
        page.write_text("# The `p99`'s cause\n```sh\n# comment [a](ignored.md)\n```\n"
                        "[good](page.md#the-p99s-cause) [bad](#comment) [`bad`](gone.md)\n", encoding="utf-8")
        assert [each.split()[1] for each in broken_links(page)] == ["#comment", "gone.md"]


def main() -> None:
    check_the_checker()
    pages = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if broken := [each for page in pages for each in broken_links(page)]:
        sys.exit("\n".join(broken))


if __name__ == "__main__":
    main()
