#!/usr/bin/python3
"""The commands on several traces."""
import csv
import io
import json
import shutil
import subprocess
from pathlib import Path

from tests.fleet.bed import TABLE_READER, TACHO, copy_to_host, main, record, record_fleet, record_in_pieces, totals
from tests.support.script import ROOT, ask, by_name, dump, run


def complaint(*arguments: str | Path, status: int = 2) -> str:
    done = subprocess.run([TACHO, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == status, done
    return done.stderr


def add_up(folder: Path) -> None:
    traces = record_fleet(folder)
    traces.append(folder / "traces/game")
    record(traces[-1], "game", 30, 20, 0)
    traces += [Path(shutil.copy(each, folder / "traces")) for each in (ROOT / "tests/golden").glob("fields.tacho")]
    (folder / "traces/notes.txt").write_text("not a trace")
    for key in "scopes", "frames":
        assert totals(folder / "traces", key=key) == totals(*traces, key=key)
    whole = ask("report", folder / "traces")
    assert whole == ask("report", traces[-1], *map(str, traces[:-1]))
    assert whole == json.loads(run(TACHO, "report", folder / "traces", "--json", TACHO_JOBS="1"))
    assert whole["recordings"] == len(traces) and by_name(whole["counters"])["served"]["count"] == 600
    assert by_name(whole["locks"])["store"]["count"] == 602
    assert len({thread["thread"] for thread in whole["threads"]}) == len(whole["threads"])
    assert by_name(ask("report", folder / "traces", "--thread", "janitor")["scopes"])["compact"]["count"] == 2
    run(TACHO, "report", folder / "traces", "--html", folder / "page.html")
    assert "web-2/server.tacho" in (folder / "page.html").read_text()


def count_no_piece_twice(folder: Path) -> None:
    (folder / "traces").mkdir()
    merged = record_in_pieces(folder / "traces")
    run(TACHO, "cut", merged, "--from", "100ms", "--to", "200ms", "-o", folder / "traces/cut.tacho")
    shutil.copy(folder / "traces/game.tacho", folder / "traces/copy.tacho")
    found = totals(folder / "traces")
    assert found["update"][0] == 400 * 400 and found["stream"][0] == 395 and found == totals(merged)
    assert totals(folder / "traces", key="frames")["main"][0] == 399
    run(TACHO, "check", folder / "traces", "--budget", "main:count>=399")


def go_on_past_damage(folder: Path) -> None:
    traces = record_fleet(folder)
    intact = totals(*traces[1:])
    traces[0].write_bytes(traces[0].read_bytes()[:100])
    broken = [folder / f"traces/broken-{number}.tacho" for number in range(30)]
    for number, path in enumerate(broken):
        path.write_bytes(b"x" * number)
    for command in ["report"], ["explain"], ["export", "-f", "csv", "-o", "-"], ["check", "-b", "request:max=1h"]:
        done = subprocess.run([TACHO, *command, folder / "traces"], capture_output=True, text=True, check=False)
        assert done.returncode == 3 and all(str(path) in done.stderr + done.stdout for path in [traces[0], *broken])
    report = json.loads(run(TACHO, "report", folder / "traces", "--json", status=3))
    assert by_name(report["scopes"])["request"]["total_ns"] == intact["request"][1] and len(report["damage"]) == 31
    assert "broken-0.tacho" in complaint("report", *broken)
    assert "missing.tacho: No such file" in complaint("report", traces[1], folder / "missing.tacho")
    (folder / "empty").mkdir()
    assert "no trace in it" in complaint("report", folder / "empty")


def are_split_by_metadata(folder: Path) -> None:
    record_fleet(folder)

    def requests(*options: str) -> dict[tuple[str, ...], int]:
        rows = ask("report", folder / "traces", *options)["scopes"]
        return {tuple(row.get("by", {}).values()): row["count"] for row in rows if row["name"] == "request"}

    assert requests("--by", "build") == {("1.3",): 200, ("1.4",): 400}
    assert requests("--by", "host", "--where", "build>1.3") == {("web-2",): 200, ("web-3",): 200}
    assert requests("--by", "route", "--by", "build", "--where", "host!=web-3") == {
        (route, build): 100 for route in ("/cart", "/search") for build in ("1.3", "1.4")}
    worst = ask("explain", folder / "traces", "--where", "build=1.3")["slowest"][0]
    assert worst["host"] == "web-1" and worst["causes"][0]["root"]["scope"] == "compact"


def have_the_worst_explained(folder: Path) -> None:
    traces = record_fleet(folder)
    # All the requests of this one take longer than any other's usual ones, and its clock overlaps that of web-2.
    record(folder / "slow.tacho", "server", 60, 0, 5000)
    copy_to_host(folder / "slow.tacho", folder / "traces/slow.tacho", "slow")
    copy_to_host(traces[1], folder / "traces/twin.tacho", "twin")
    each = [ask("explain", trace)["summary"] for trace in (folder / "traces").rglob("*.tacho")]
    found = ask("explain", folder / "traces")
    assert all(found["summary"][key] == sum(own[key] for own in each) for key in ("count", "hitches"))
    root = found["summary"]["roots"][0]
    assert (root["scope"], root["kind"], root["hitches"]) == ("compact", "blocked", 3)
    assert [slow["host"] for slow in found["slowest"][:3]] in (["web-2", "twin", "web-1"], ["twin", "web-2", "web-1"])
    (worst,) = (slow for slow in found["slowest"] if slow["file"] == str(traces[1]) and slow["excess_ns"] > 4e8)
    alone = ask("explain", traces[1])["slowest"][0]
    assert worst["causes"] == alone["causes"] and f"in {traces[1]} on web-2" in worst["text"]

    assert ask("explain", folder / "traces", "--id", found["slowest"][2]["id"])["slowest"][0]["host"] == "web-1"
    assert ask("explain", traces[0], str(traces[1]), "look up")["slowest"][0]["name"] == "look up"
    (folder / "request").mkdir()
    done = subprocess.run([TACHO, "explain", traces[0], "request"], cwd=folder, capture_output=True, check=True)
    assert b'spans "request"' in done.stdout


def keep_their_own_unknowns(folder: Path) -> None:
    record(folder / "bare.tacho", "game", 100, 300, 100, TACHO_COLLECT="none")
    record(folder / "usual.tacho", "game", 100, 0, 0)
    unknowns = ask("explain", folder, "--top", "100")["unknowns"]
    assert any("THREAD_TIMES tells them apart" in line for line in unknowns)


def have_one_tail(folder: Path) -> None:
    for number, usual_us in enumerate([100] * 4 + [20000]):
        record(folder / "made.tacho", "server", 100 if usual_us == 100 else 20, 0, usual_us)
        copy_to_host(folder / "made.tacho", folder / f"traces/{number}.tacho", f"host-{number}")
    found = ask("explain", folder / "traces", "request", "--percentile", "99")
    assert found["tail"]["duration_ns"] >= 20e6 and found["tail"]["causes"][0]["scope"] == "look up"
    tails = ask("explain", folder / "traces", "--percentile", "90", "--by", "host")["tails"]
    assert sorted(tail["by"]["host"] for tail in tails) == [f"host-{number}" for number in range(5)]


def have_a_range_each(folder: Path) -> None:
    traces = record_fleet(folder)

    def requests(trace: Path, *options: str) -> int:
        return int(by_name(ask("report", trace, *options)["scopes"]).get("request", {"count": 0})["count"])

    assert requests(folder / "traces", "--to", "8ms") == sum(requests(each, "--to", "8ms") for each in traces)
    second, third = (ask("report", each)["start_wall_time"] for each in traces[1:])
    assert requests(folder / "traces", "--from", second, "--to", third) == 200
    assert {slow["host"] for slow in ask("explain", folder / "traces", "--to", second)["slowest"]} == {"web-1"}
    rows = csv.DictReader(io.StringIO(run(TACHO, "export", folder / "traces", "-f", "csv", "-o", "-", "--from", third)))
    assert sum(row["kind"] == "async" for row in rows) == 200
    assert "no trace has anything in that range" in complaint("report", folder / "traces", "--from", "1h")


def are_gated_together(folder: Path) -> None:
    record_fleet(folder)
    run(TACHO, "check", folder / "traces", "--budget", "request:count>=600")
    run(TACHO, "check", folder / "traces", "--budget", "request:max=550ms", status=1)
    results = ask("check", folder / "traces", "-b", "request:count>=1", "--warmup", "50", "--by", "build")["results"]
    assert {row["by"]["build"]: row["count"] for row in results} == {"1.3": 150, "1.4": 300}


def are_exported_together(folder: Path) -> None:
    traces = record_fleet(folder)
    folded = run(TACHO, "export", folder / "traces", "-f", "folded", "-o", "-").splitlines()
    (compact,) = (line for line in folded if line.startswith("server;compact "))
    assert int(compact.split()[-1]) == totals(*traces)["compact"][2]
    assert "different machines" in complaint("export", folder / "traces", "-f", "chrome", "-o", "-")
    for name in "ab":
        record(folder / f"local/{name}.tacho", "game", 10, 1, 0)
    events = json.loads(run(TACHO, "export", folder / "local", "-f", "chrome", "-o", "-"))["traceEvents"]
    assert len({event["pid"] for event in events if event.get("name") == "update"}) == 2


def need_few_descriptors(folder: Path) -> None:
    record(folder / "made.tacho", "game", 10, 10, 0)
    for number in range(300):
        copy_to_host(folder / "made.tacho", folder / f"traces/{number}.tacho", f"host-{number % 100}")
    text = run("bash", "-c", 'ulimit -n 80 && exec "$@"', "-", TACHO, "report", folder / "traces", TACHO_JOBS="2")
    assert text.startswith("300 recordings on 100 hosts") and " 30,000 " in text


def are_redacted(folder: Path) -> None:
    trace = folder / "server.tacho"
    record(trace, "server", 3000, 5, 0, TACHO_METADATA="token=hunter2,build=1.4")
    run(TACHO, "cut", trace, "--redact", "TOKEN, pin", "--redact", "text", "-o", folder / "cut.tacho")
    text = json.dumps([dump(folder / "cut.tacho"), ask("info", folder / "cut.tacho")])
    assert "hunter2" not in text and '"pin": 86421357' not in text and '"pin": null' in text
    assert "/cart" in text and '"1.4"' in text and totals(folder / "cut.tacho") == totals(trace)
    assert b"hunter2" not in (folder / "cut.tacho").read_bytes()
    for options in list[str](), ["--from", "2ms"]:
        for name in "perfetto", "chrome", "csv", "otlp":
            run(TACHO, "export", trace, "-f", name, "-o", folder / "plain", *options)
            run(TACHO, "export", trace, "-f", name, "-o", folder / "redacted", "--redact", "*", *options)
            redacted = (folder / "redacted").read_bytes()
            assert b"hunter2" in (folder / "plain").read_bytes() and b"look up" in redacted
            assert b"hunter2" not in redacted and b"/cart" not in redacted
    assert "'tokn'" in complaint("cut", trace, "--redact", "tokn", "-o", folder / "typo.tacho", status=0)
    assert "needs a key" in complaint("cut", trace, "--redact", " ", "-o", folder / "blank.tacho")
    # What the format needs is not an argument.
    run(TACHO, "cut", trace, "--redact", "id,value,tid", "-o", folder / "whole.tacho")
    assert totals(folder / "whole.tacho") == totals(trace)


def are_read_from_c(folder: Path) -> None:
    traces = record_fleet(folder)
    record(folder / "traces/game.tacho", "game", 100, 300, 0)
    (folder / "traces/broken.tacho").write_text("broken")
    found = {line.split()[0]: int(line.split()[1]) for line in run(TABLE_READER, folder / "traces").splitlines()}
    rows = [row for trace in (*traces, folder / "traces/game.tacho") for row in
            csv.DictReader(io.StringIO(run(TACHO, "export", trace, "-f", "csv", "-o", "-")))]
    assert found["scopes"] == len(rows) and found["self_ns"] == sum(int(row["self_ns"] or 0) for row in rows)
    assert [found[key] for key in ("frames", "instants", "recordings", "damage")] == [99, 600, 4, 1]
    assert found["hitches"] >= 2 and found["counters"] >= 600


if __name__ == "__main__":
    main(add_up, count_no_piece_twice, go_on_past_damage, are_split_by_metadata, have_the_worst_explained,
         keep_their_own_unknowns, have_one_tail, have_a_range_each, are_gated_together, are_exported_together,
         need_few_descriptors, are_redacted, are_read_from_c)
