"""The HTML report, in a browser."""
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tests.support.script import Json
from tests.tools.web.browser import chromium, tacho, wait_for


def page_of(trace: Path, *options: str, status: int = 0) -> Path:
    page = trace.with_name("report.html")
    tacho("report", trace, "--html", page, *options, status=status)
    return page


def data_of(page: Path) -> Json:
    (text,) = re.findall(r'<script id="data" type="application/json">(.*?)</script>', page.read_text())
    data: Json = json.loads(text)
    return data


class Page:
    def __init__(self, browser: Any) -> None:
        self.browser = browser

    def open(self, page: Path, view: str = "") -> None:
        self.browser.get("about:blank")
        self.browser.get(page.as_uri() + view)

    def run(self, script: str, *arguments: Any) -> Any:
        return self.browser.execute_script(script, *arguments)

    def texts(self, selector: str) -> list[str]:
        return list(self.run("return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector))

    def rows(self, section: str) -> list[dict[str, str]]:
        table = f"#{section} > .scroll > table"
        headings, cells = self.texts(f"{table} > thead th"), self.texts(f"{table} > tbody > tr:not(.details) > td")
        return [dict(zip(headings, cells[at:])) for at in range(0, len(cells), len(headings))]

    def click(self, section: str, text: str) -> None:
        self.browser.find_element("xpath", f"//*[@id='{section}']//button[contains(., '{text}')]").click()

    def has_pixel(self, selector: str, condition: str) -> bool:
        """Reads a copy of the canvas, since Chromium warns of many reads from one."""
        return bool(self.run(f"""const canvas = document.querySelector('{selector} canvas');
            const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
            copy.drawImage(canvas, 0, 0);
            const data = copy.getImageData(0, 0, canvas.width, canvas.height).data;
            const test = ([red, green, blue, alpha]) => {condition};
            return data.some((_, at) => at % 4 === 0 && test(data.subarray(at, at + 4)))"""))

    def plot(self, selector: str) -> list[Any]:
        """Scrolls to a plot, checks that it is painted, and returns the data of its first line or its bars."""
        canvas = self.browser.find_element("css selector", f"{selector} canvas")
        self.run("arguments[0].scrollIntoView()", canvas)
        wait_for(lambda: self.run("return !!Chart.getChart(arguments[0])", canvas))
        assert self.has_pixel(selector, "alpha > 0")
        return list(self.run("return Chart.getChart(arguments[0]).data.datasets[0].data", canvas))


@contextmanager
def shown(page: Path) -> Iterator[Page]:
    """A script's error or an attempt at any request would be in the browser's log."""
    with chromium() as browser:
        tab = Page(browser)
        tab.open(page)
        yield tab
        log = browser.get_log("browser")
        assert not log, log
