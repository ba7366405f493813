#!/usr/bin/python3
"""Tests of `tacho report --html`, in Chromium: report_test.py CASE SCENARIOS."""
import os
import re
import shlex
import stat
from pathlib import Path

from tests.support.script import ROOT, ask, by_name, dump, run
from tests.tools.web.browser import main, record, tacho, wait_for
from tests.tools.web.report_page import data_of, page_of, shown


def shows_a_game(folder: Path) -> None:
    trace = record(folder / "game.tacho", "one_hitch", "300", "600", TACHO_COLLECT="stats@50ms+count:cpu-time")
    report = ask("report", trace)
    marks = [event["ts"] - report["start_ts"] for event in dump(trace) if event["type"] == "frame"]
    with shown(page_of(trace, "--tree")) as page:
        assert page.plot("#frames") == [{"x": begin, "y": end - begin} for begin, end in zip(marks, marks[1:])]
        assert sum(filter(None, page.plot("#frames figure:last-child"))) == 300

        worst = page.texts("#slowest article:first-of-type .cause")[0]
        assert "load level" in worst and page.texts("#slowest .rank")[0] == "1"
        command = shlex.split(page.texts("#slowest code")[0])
        assert command[:3] == ["tacho", "view", trace.name]
        tacho("cut", trace, *command[3:], "-o", folder / "hitch.tacho")
        assert ask("report", folder / "hitch.tacho")["frames"][0]["max_ns"] == report["frames"][0]["max_ns"]

        def names() -> list[str]:
            return [row["Scope"] for row in page.rows("scopes") if not row["Scope"].startswith("tacho:")]

        assert names() == ["session", "update", "load level"]
        page.click("scopes", "Scope")
        assert names() == ["load level", "session", "update"]
        page.click("scopes", "p50")
        assert names() == ["session", "load level", "update"]
        page.click("scopes", "p50")
        assert names() == ["update", "load level", "session"]
        page.click("scopes", "update")
        assert sum(filter(None, page.plot("#scopes .details"))) == 300
        page.browser.find_element("css selector", "#scopes input").send_keys("LOAD")
        (row,) = page.rows("scopes")
        assert row["Count"] == "1" and row["cpu-time"].endswith("s")
        state = "blocked" if by_name(report["sources"])["CSWITCH"]["available"] else "unknown"
        assert page.run("""const part = document.querySelector(`#scopes .bar [style*=${arguments[0]}]`);
            return part.offsetWidth / part.parentElement.offsetWidth""", state) > 0.5

        assert [row["Scope"] for row in page.rows("call-tree")][:3] == ["session", "update", "load level"]
        counters = {row["Counter"]: row for row in page.rows("counters")}
        assert (counters["entities"]["Max"], counters["credit"]["Min"]) == ("1,000,000", "-5,000.5")
        assert min(point["y"] for point in page.plot("#counters")) == -5000.5
        assert len(page.texts("#counters figure")) > 2

        looks = []
        for scheme in ("light", "dark"):
            page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                         {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
            colour = "return getComputedStyle(document.documentElement).getPropertyValue('--plot').trim()"
            drawn = "return Chart.getChart(document.querySelector('canvas')).data.datasets[0].borderColor"
            wait_for(lambda: page.run(colour) == page.run(drawn))
            looks.append(page.run(drawn))
        assert looks[0] != looks[1]


def shows_a_server(folder: Path) -> None:
    trace = record(folder / "server.tacho", "one_late_request")
    with shown(page_of(trace)) as page:
        assert not page.texts("#frames")
        durations = [point["y"] for point in page.plot("#spans")]
        assert len(durations) == 100 and durations.index(max(durations)) == 70
        assert re.search("request.*0x46.*look up.*store.*compact", page.texts("#slowest article")[0])
        (lock,), (pool,) = page.rows("locks"), page.rows("pools")
        assert [lock[key] for key in ("Lock", "Taken", "Waits", "Mostly behind")] == ["store", "101", "1", "compact"]
        assert [pool[key] for key in ("Pool", "Allocations", "Live")] == ["cache", "100", "100 KiB"]
        assert [point["y"] for point in page.plot("#pools")] == list(range(1024, 101 * 1024, 1024))
        page.click("locks", "store")
        page.click("pools", "cache")
        assert page.texts(".details td td:first-child") == ["compact", "look up"]


def explains_only_what_is_chosen(folder: Path) -> None:
    trace = record(folder / "server.tacho", "one_late_request")
    worst = data_of(page_of(trace))["slowest"][0]
    assert worst["duration_ns"] == by_name(ask("report", trace)["scopes"])["request"]["max_ns"]

    (alone,) = data_of(page_of(trace, "--from", f"{worst['time']}ns", "--to", f"{worst['time'] + 1}ns"))["slowest"]
    assert (alone["text"], alone["causes"]) == (worst["text"], worst["causes"])
    earlier = data_of(page_of(trace, "--to", f"{worst['time']}ns"))["slowest"]
    assert earlier and all(slow["time"] < worst["time"] for slow in earlier)

    asker, holder = (next(str(event["tid"]) for event in dump(trace) if event.get("name") == name)
                     for name in ("look up", "compact"))
    assert data_of(page_of(trace, "--thread", asker))["slowest"][0]["causes"] == worst["causes"]
    assert [slow["name"] for slow in data_of(page_of(trace, "--thread", holder))["slowest"]] == ["compact"]


def keeps_text_as_text(folder: Path) -> None:
    names = ["</script><script>window.ran = 1</script>", "<!--<script>", "<img src=x onerror=window.ran=1>", "{{data}}",
             "\"'&amp;\\u003c $& `${1}`", "__proto__", "constructor", "帧 🙂"]
    spelt = {"a\nb\u202e": "a\\nb\\u202e", os.fsdecode(b"bad \xff"): "bad \ufffd"}
    trace = record(folder / "<b>'&.tacho", "named_by_arguments", *names, *spelt)
    expected = sorted([*names, *spelt.values()])
    with shown(page_of(trace)) as page:
        for section in ("Scope", "Counter", "Lock", "Pool", "Flow", "Instant"):
            listed = [row[section] for row in page.rows(f"{section.lower()}s")]
            assert sorted(name for name in listed if not name.startswith("tacho:")) == expected, section
        assert sorted(page.texts("#frames option")) == sorted(page.texts("#counters b")) == expected
        assert page.texts("h1") == [trace.name] and names[0] in page.texts("header")[0]
        page.run("document.querySelectorAll('td button, .more').forEach((button) => button.click())")
        explained = data_of(trace.with_name("report.html"))["slowest"]
        assert explained and page.texts("#slowest article > :nth-child(2) > :first-child") == [
            slow["text"] for slow in explained]
        assert page.run("return [window.ran, document.scripts.length, document.images.length]") == [None, 4, 0]


def stays_small_and_keeps_spikes(folder: Path) -> None:
    trace = record(folder / "long.tacho", "one_hitch", "1000000", "50")
    (frames,) = ask("report", trace)["frames"]
    page = page_of(trace)
    assert page.stat().st_size < 800_000
    data = data_of(page)
    assert sum(point[4] if point[2:] else 1 for point in data["frames"][0]["series"]) == 1_000_000
    counters = by_name(data["counters"])
    assert max(point[1] for point in counters["entities"]["series"]) == 1_000_000
    assert min(min(point[1:3]) for point in counters["credit"]["series"]) == -5000.5
    with shown(page) as tab:
        assert max(point["y"] for point in tab.plot("#frames")) == frames["max_ns"]
        assert sum(filter(None, tab.plot("#frames figure:last-child"))) == 1_000_000
        tab.plot("#counters")

        wide = record(folder / "wide.tacho", "many_long_names", "2000", "2000")
        odd = record(folder / "odd.tacho", "named_by_arguments", *(f"{number}{'<' * 200}" for number in range(600)))
        assert all(page_of(each, "--tree").stat().st_size < 2 << 20 for each in (wide, odd))
        page = page_of(wide)
        tab.open(page)
        tab.click("scopes", "Show all 500")
        assert len(tab.rows("scopes")) == 500 and "500 of the trace's 2,0" in tab.texts("#scopes")[0]


def says_what_is_missing(folder: Path) -> None:
    ring = data_of(page_of(record(folder / "ring.tacho", "one_hitch", "1000000", "0", TACHO_MODE="ring",
                                  TACHO_BUFFER="256K")))
    assert 0 < ring["range"]["from"] <= ring["frames"][0]["series"][0][0] and not ring["range"]["chosen"]

    damaged = folder / "damaged.tacho"
    damaged.write_bytes((ROOT / "tests/golden/lost.tacho").read_bytes()[:-9] + b"x" * 9)
    with shown(page_of(damaged, status=3)) as page:
        assert re.search("damaged.*The recording lost", page.texts("#caveats")[0])

        trace = record(folder / "game.tacho", "one_hitch", "30", "20", TACHO_COLLECT="none")
        page.open(page_of(trace))
        assert "Running" not in page.rows("scopes")[0] and page.rows("scopes")[0]["Unknown"] != "0"
        page.open(page_of(trace, "--to", "1ns"))
        assert "no scopes" in page.texts("#scopes")[0] and "Only what begins" in page.texts("header")[0]

        for golden in sorted((ROOT / "tests/golden").glob("*.tacho")):
            copy = folder / golden.name
            copy.write_bytes(golden.read_bytes())
            page.open(page_of(copy))
            page.run("document.querySelectorAll('td button').forEach((button) => button.click())")
            assert page.texts("h1") == [golden.name]


def is_written_with_care(folder: Path) -> None:
    trace = record(folder / "game.tacho", "one_hitch", "30", "20")
    page = page_of(trace)
    assert stat.S_IMODE(page.stat().st_mode) == 0o600
    text = page.read_text()
    assert "Permission is hereby granted" in text and str(folder) not in text
    assert run(os.environ["TACHO"], "report", trace, "--html", "-") == text
    assert "will not be overwritten" in tacho("report", trace, "--html", trace, status=2)
    assert "cannot write" in tacho("report", trace, "--html", folder / "absent/report.html", status=2)
    for mistake in (["--json"], ["--by-thread"], ["--sort", "nothing"]):
        assert mistake[0] in tacho("report", trace, "--html", page, *mistake, status=2)
    assert page.read_text() == text


if __name__ == "__main__":
    main(shows_a_game, shows_a_server, explains_only_what_is_chosen, keeps_text_as_text, stays_small_and_keeps_spikes,
         says_what_is_missing, is_written_with_care)
