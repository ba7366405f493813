#!/usr/bin/python3
"""The HTML report under real clicks, drags and hovers: report_use_test.py CASE SCENARIOS."""
import re
import signal
import sys
from operator import itemgetter
from pathlib import Path
from typing import Any

from tests.support.script import Json, ask, by_name, dump, run
from tests.tools.web.browser import firefox, main, record, wait_for
from tests.tools.web.report_page import Page, data_of, page_of, shown

CHART = "const chart = Chart.getChart(document.querySelector(`${arguments[0]} canvas`));"


def record_troubles(folder: Path) -> Path:
    """It ends in a crash."""
    run("sh", "-c", 'ulimit -c 0; exec "$0" troubled_game', sys.argv[2], status=-signal.SIGABRT,
        TACHO_TRACE=str(folder / "game.tacho"), TACHO_COLLECT="PROFILE+stats@50ms")
    return folder / "game.tacho"


def hitch_with_root(data: Json, scope: str) -> tuple[int, Json]:
    return next((rank, slow) for rank, slow in enumerate(data["slowest"], 1)
                if f'"{scope}"' in " ".join(slow["causes"][0]["text"]))


def pointer(page: Page, plot: str, *places: tuple[float, float], press: bool = False) -> None:
    """Moves the mouse over some times and values of a plot, with its button down if `press`."""
    from selenium.webdriver.common.actions.action_builder import ActionBuilder
    page.plot(plot)
    page.run("document.querySelector(`${arguments[0]} canvas`).scrollIntoView({ block: 'center' })", plot)
    builder: Any = ActionBuilder(page.browser, duration=0)
    for number, place in enumerate(places):
        builder.pointer_action.move_to_location(*page.run(CHART + """const box = chart.canvas.getBoundingClientRect();
            return [Math.round(box.left + chart.scales.x.getPixelForValue(arguments[1])),
                    Math.round(box.top + chart.scales.y.getPixelForValue(arguments[2]))]""", plot, *place))
        if press and number == 0:
            builder.pointer_action.pointer_down()
    if press:
        builder.pointer_action.pointer_up()
    builder.perform()


def tooltip(page: Page, plot: str, expected: str) -> None:
    wait_for(lambda: expected in page.run(CHART + "return chart.tooltip.body?.[0]?.lines.join() ?? ''", plot))


def x_range(page: Page, plot: str) -> list[float]:
    page.plot(plot)
    return list(page.run(CHART + "return [chart.scales.x.min, chart.scales.x.max]", plot))


def is_on_screen(page: Page, selector: str) -> bool:
    return bool(page.run("""const top = document.querySelector(arguments[0])?.getBoundingClientRect().top;
        return top >= 0 && top < innerHeight""", selector))


def click(page: Page, selector: str, text: str) -> None:
    target = page.run("""const found = [...document.querySelectorAll(arguments[0])].find(
        (each) => each.textContent === arguments[1]);
        found.scrollIntoView({ block: 'center' });
        return found""", selector, text)
    target.click()


def explore(page: Page, path: Path) -> None:
    data = data_of(path)
    rank, hitch = hitch_with_root(data, "load level")
    time, duration = hitch["time"], hitch["duration_ns"]
    whole = x_range(page, "#frames")

    # Many short frames share the pixels just before the spike.
    pointer(page, "#frames", (time - (whole[1] - whole[0]) / 500, duration / 2))
    tooltip(page, "#frames", f"{duration / 1e6:.0f} ms")
    pointer(page, "#frames", (time + duration / 2, duration / 2), press=True)
    assert is_on_screen(page, f"#hitch-{rank}.shown") and page.browser.current_url.endswith(f"#hitch-{rank}")

    click(page, f"#hitch-{rank} .cause a", "load level")
    assert is_on_screen(page, "tr.shown + tr.details") and page.texts("tr.shown td")[0] == "load level"
    page.browser.back()
    wait_for(lambda: is_on_screen(page, f"#hitch-{rank}.shown"))

    dragged = [time * 0.75, time + duration * 1.5]
    pointer(page, "#frames", *((at, duration) for at in (dragged[0], time, dragged[1])), press=True)
    zoomed = x_range(page, "#frames")
    assert all(abs(got - wanted) < whole[1] / 100 for got, wanted in zip(zoomed, dragged))
    assert x_range(page, "#spans") == x_range(page, "#counters") == zoomed

    click(page, ".flame button", "load level")
    shared = "#" + page.browser.current_url.split("#")[1]
    page.open(path, shared)
    assert x_range(page, "#frames") == zoomed and page.texts("#flame-graph .bars:last-child") == ["load level"]
    click(page, "#zoom button", "Reset zoom")
    assert x_range(page, "#frames") == x_range(page, "#counters") == whole
    assert not is_on_screen(page, "#zoom:not([hidden])")
    page.browser.back()
    wait_for(lambda: x_range(page, "#frames") == zoomed)

    last = len(data["slowest"])
    page.open(path, f"#hitch-{last}")
    assert is_on_screen(page, f"#hitch-{last}.shown")


def is_explored_in_chromium(folder: Path) -> None:
    path = page_of(record_troubles(folder))
    with shown(path) as page:
        explore(page, path)


def is_explored_in_firefox(folder: Path) -> None:
    path = page_of(record_troubles(folder))
    with firefox() as browser:
        page = Page(browser)
        page.open(path)
        explore(page, path)


def pictures_each_hitch(folder: Path) -> None:
    trace = record_troubles(folder)
    data = data_of(page_of(trace))
    rank, request = hitch_with_root(data, "compact")
    lanes, path = request["picture"]["lanes"], request["picture"]["path"]
    assert request["name"] == "request" and [lanes[step[0]]["name"] for step in path] == ["server", "janitor"]
    assert max(lanes[0]["slow"]["states"], key=itemgetter(1))[2] == "lock" and path[-1][2] > 200
    assert max(lanes[path[-1][0]]["slow"]["scopes"][0], key=itemgetter(1))[2] == "compact"
    assert lanes[0]["typical"]["scopes"] and not lanes[path[-1][0]]["typical"]["scopes"]
    assert any(root["text"].startswith('"compact" blocked') and root["worst"] == rank for root in data["roots"])

    # The frames, which are slower, are not on this thread.
    chosen = data_of(page_of(trace, "--thread", "server"))
    assert chosen["slowest"][0]["causes"] == request["causes"] and len(chosen["flames"][0]["stacks"]) == 2

    scopes, samples = data["flames"]
    report = by_name(ask("report", trace)["scopes"])
    assert [stack[2] for stack in scopes["stacks"] if stack[1] == "load level"] == [report["load level"]["total_ns"]]
    assert samples["is_sampled"] and "update" in [stack[1] for stack in samples["stacks"]]
    with shown(page_of(trace)) as page:
        page.open(trace.with_name("report.html"), f"#hitch-{rank}")
        assert page.texts(f"#hitch-{rank} .step") == ["waits ↓", "root"]
        click(page, f"#hitch-{rank} .picture a", "compact")
        assert page.texts("tr.shown td")[0] == "compact"
        assert re.match(r"Bound by .* of the frames", page.texts("#frames .verdict")[0])
        assert page.rows("tracks")[0]["Track"] == "gpu"


def plots_what_is_true(folder: Path) -> None:
    trace = record_troubles(folder)
    data = data_of(page_of(trace))
    start = ask("info", trace)["start_ts"]
    readings = sorted({event["ts"] - start for event in dump(trace) if event.get("name") == "Linux_sched_switch"})
    assert [point[0] for point in by_name(data["counters"])["Linux_sched_switch"]["series"]] == [0, *readings[:-1]]

    with shown(page_of(trace)) as page:
        hung = page.plot("#frames")[-1]
        assert hung["y"] >= 600e6 and page.texts("#frames .figures dd")[-1].endswith("ms, unfinished")
        pointer(page, "#frames", (hung["x"] + hung["y"] / 2, hung["y"] / 2))
        tooltip(page, "#frames", "had not ended")

        page.open(page_of(record(folder / "steady.tacho", "one_hitch", "3", "0")))
        assert "Slowest" in page.texts("h2") and not page.texts("#slowest .rank, .step")
        page.plot("#frames")
        assert not page.has_pixel("#frames", "red > blue + 80 && alpha > 200")


def stays_readable(folder: Path) -> None:
    with shown(page_of(record_troubles(folder))) as page:
        page.run("document.querySelectorAll('.more').forEach((button) => button.click())")
        for figure in page.browser.find_elements("css selector", "figure"):
            page.run("arguments[0].scrollIntoView()", figure)
            labels = wait_for(lambda: page.run("""const chart = Chart.getChart(arguments[0].querySelector('canvas'));
                return chart && Object.values(chart.scales).map((each) => each.ticks.map((tick) => tick.label))""",
                                               figure))
            assert all(len(set(axis)) == len(axis) and not re.search(r"\dB", " ".join(axis)) for axis in labels), labels
        assert "µ" not in page.run("return document.body.innerText")

        for name in "update", "load level":
            click(page, "#scopes td button", name)
        page.click("scopes", "Max")
        assert len(page.texts("#scopes tr.details")) == 2
        page.run("document.querySelectorAll('#locks td button').forEach((button) => button.click())")
        for width in 700, 850, 1024, 1300:
            page.browser.set_window_size(width, 900)
            wait_for(lambda: page.run("""return document.documentElement.scrollWidth <= innerWidth &&
                [...document.querySelectorAll('.scroll')].every((each) => each.scrollWidth <= each.clientWidth + 1)"""))
            heights = page.run("return [...document.querySelectorAll('td.text')].map((cell) => cell.offsetHeight)")
            assert max(heights) < 40, width
        page.browser.find_element("css selector", "#scopes input").send_keys("no such scope")
        assert "No name matches" in page.run("return document.querySelector('#scopes').innerText")


if __name__ == "__main__":
    main(is_explored_in_chromium, is_explored_in_firefox, pictures_each_hitch, plots_what_is_true, stays_readable)
