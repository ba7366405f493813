#!/usr/bin/python3
"""The sources that need no privilege, and the commands that only explain."""
import json
import os
import re
import shutil
import signal
import subprocess
import xml.etree.ElementTree as ElementTree
from pathlib import Path

from tests.kernel.bed import (NOBODY, TACHO, Bed, has_perfetto, main, need_source, of_type, query_perfetto, scopes,
                              sources)
from tests.support.script import ask, by_name, dump, json_lines, run, skip

DEFAULT = {"CSWITCH", "STALLS", "THREAD_TIMES", "schedstat"}
THROTTLING = "cgroup_throttled"  # a default source where the cgroups can be seen


def complaint(*command: str | Path, **settings: str) -> tuple[int, str]:
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=False)
    return done.returncode, done.stderr


def selection(bed: Bed) -> None:
    cases: dict[str, set[str]] = {
        "": set(),
        " sysprof , -Profile+ registry ": {"PROC_THREAD", "LOADER", "REGISTRY"},
        "Latency,stats,none,cswitch": set(),
        "ftrace:kmem/kmalloc+FTRACE: block ,ftrace:sched:sched_switch,ftrace:kmem/kmalloc,-ftrace:sched/*":
            {"ftrace:kmem/kmalloc", "ftrace:block/*"},
        "stack:cswitch,stack:ftrace:kmem/kfree": {"stack:CSWITCH", "ftrace:kmem/kfree", "stack:ftrace:kmem/kfree"},
    }
    for collect, wanted in cases.items():
        listed = [each["name"] for each in ask("info", bed.record(collect, "marks", "1", under=NOBODY))["sources"]]
        assert sorted(name for name in listed if name != THROTTLING) == sorted(DEFAULT | wanted), (collect, listed)
    for collect in ("PROFILE+nonsense", "stats@0", "stats@often", "ftrace:", "ftrace:../x", "stack:stats"):
        settings = bed.settings(collect)
        status, text = complaint(bed.workload, "marks", "1", **settings)
        assert status == 0 and text.count("\n") == 1 and "TACHO_COLLECT accepts" in text, text
        assert set(sources(Path(settings["TACHO_TRACE"]))) - {THROTTLING} == DEFAULT


def refusals(bed: Bed) -> None:
    flags = by_name(json.loads(run(TACHO, "list", "--json"))["flags"])
    trace = bed.record("+".join(flags) + "+stats", "profile", under=NOBODY)
    need_source(trace, "CSWITCH")
    listed = sources(trace)
    if run(*NOBODY, "sh", "-c", "test ! -w /sys/kernel/tracing/instances || echo writable"):
        skip("this user may use tracefs")
    had = {name for name in flags if listed[name]["available"]}
    assert had == {"PROC_THREAD", "LOADER", "PROFILE", "CSWITCH", "COMPACT_CSWITCH", "PERF_COUNTER", "HARD_FAULTS",
                   "MEMINFO", "MEMINFO_WS", "CPU_CONFIG"}, had
    for name in set(flags) - had:
        assert flags[name].get("reason", "tracefs") in listed[name]["reason"], listed[name]
    assert {"begin", "switch_out", "sample", "counter"} <= {event["type"] for event in dump(trace)}


def stats(bed: Bed) -> None:
    def switches() -> int:
        return int(re.findall(r"ctxt (\d+)", Path("/proc/stat").read_text())[0])

    before = switches()
    trace = bed.record("stats@10ms", "grow", under=NOBODY)
    most = switches() - before
    events = dump(trace)
    for name, source in sources(trace).items():
        if name not in DEFAULT | {"stats"}:
            assert bool(of_type(events, "counter", name)) == source["available"], source
    resident = of_type(events, "counter", "Linux_meminfo_memused")
    assert len(resident) >= 4 and (resident[0]["unit"], resident[0]["cat"]) == ("B", "process")
    assert resident[-1]["value"] - resident[0]["value"] >= 60 << 20
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    used, free = (of_type(events, "counter", f"Linux_meminfo_{name}")[-1] for name in ("memused2", "memfree"))
    assert used["value"] + free["value"] == total and used["cat"] == "machine"
    for name in ("Linux_irq_irq", "Linux_power_cpu"):
        assert len({event["cpu"] for event in of_type(events, "counter", name)}) == os.cpu_count()
    assert all(0 <= event["value"] <= 100 for event in of_type(events, "counter") if event.get("unit") == "%")
    assert 0 < by_name(ask("report", trace)["counters"])["Linux_sched_switch"]["total"] <= most


def samples(bed: Bed) -> None:
    for writer in ("thread", "none"):
        trace = bed.record("PROFILE", "profile", bed.plugin, under=NOBODY, TACHO_WRITER=writer)
        need_source(trace, "PROFILE")
        rows = scopes(trace)
        for scope, function in {"alpha": "inlined_loop", "beta": "spin_beta", "plugin": "spin_in_plugin"}.items():
            assert rows[scope]["hot_functions"][0]["name"] == function, rows[scope]
        # A busy host can take time from the samples, or add to them.
        assert 100 <= rows["alpha"]["samples"]["cpu-clock"] <= 1.1 * rows["alpha"]["total_ns"] / 1e6, rows["alpha"]
    stacks = [event for event in of_type(dump(trace), "sample") if event["stack"][0] == "inlined_loop"]
    whole = [each for each in stacks if each["stack"][1] == "spin_alpha" and "main" in each["stack"]]
    assert len(whole) > 0.9 * len(stacks) and not any("cut_short" in each for each in whole), stacks[0]
    assert re.search(r"Hot functions.*\n(.*\n)*beta.*\n +spin_beta", run(TACHO, "report", trace))
    folded = run(TACHO, "export", trace, "--format", "folded", "-o", "-")
    assert re.search(r"(?m)^alpha;.*main;.*spin_alpha;inlined_loop \d+000000$", folded), folded
    assert re.search(r"(?m)^alpha \d+$", run(TACHO, "export", trace, "--format", "folded-scopes", "-o", "-"))
    stacks = of_type(dump(bed.record("PROFILE", "frameless", under=NOBODY)), "sample")
    assert {"main" in each["stack"] for each in stacks if each["stack"][0] == "spin_without_frames"} == {True}, stacks


def symbols(bed: Bed) -> None:
    def names(*options: str | Path) -> set[str]:
        return {event["stack"][0] for event in of_type(json_lines(run(TACHO, "dump", trace, *options)), "sample")}

    folder = bed.folder / "symbols"
    folder.mkdir()
    run("objcopy", "--only-keep-debug", bed.workload, folder / "workload.debug")
    run("strip", bed.workload)
    trace = bed.record("PROFILE", "profile", under=NOBODY)
    need_source(trace, "PROFILE")
    assert "spin_beta" not in names()
    assert {"spin_beta", "inlined_loop"} <= names("--symbols", folder)
    run("objcopy", "--add-gnu-debuglink", shutil.copy(folder / "workload.debug", bed.folder), bed.workload)
    assert {"spin_beta", "inlined_loop"} <= names()

    # The same code under another build id.
    build_id = bytes.fromhex(re.findall(r"Build ID: (\w+)", run("readelf", "-n", bed.workload))[0])
    for file in (bed.workload, bed.folder / "workload.debug", folder / "workload.debug"):
        file.write_bytes(file.read_bytes().replace(build_id, build_id[::-1]))
    found = names("--symbols", folder)
    assert "spin_beta" not in found and any(name.startswith("workload+0x") for name in found), found
    assert "workload has changed" in run(TACHO, "report", trace)


def endings(bed: Bed) -> None:
    for mode in ("stream", "ring"):
        trace = bed.record("PROFILE+stats", "pause_and_crash", status=-signal.SIGABRT, TACHO_MODE=mode)
        need_source(trace, "PROFILE")
        events = dump(trace)
        functions = [name for event in of_type(events, "sample") for name in event["stack"]]
        assert functions.count("spin_alpha") >= 20 and "spin_beta" not in functions, functions
        assert of_type(events, "crash") and of_type(events, "counter", "Linux_meminfo_memfree")


def config(bed: Bed) -> None:
    text = """<events><category name="Ftrace">
        <event counter="${cluster}_bytes" tracepoint="kmem/kmalloc" arg="bytes_alloc" class="incident" units="B"/>
        <event counter="ftrace_frees" regex="^kfree: "/>
        <event counter="ftrace_marks" regex="^tracing_mark_write: ([0-9]+)\\s$" class="absolute"/>
        <event counter="ftrace_bad" regex="^kfree: (" enable="kmem/kfree"/>
        <event counter="Linux_net_rx" units="B"/>
        </category></events>"""
    file = bed.folder / "events.xml"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        file.write_text(text, encoding=encoding, newline="\r\n")
        answer = ask("config", file)
        assert answer["collect"] == "ftrace:kmem/kmalloc,ftrace:*/kfree,stats", answer
        counters = by_name(answer["counters"])
        assert (counters["cpu_bytes"]["arg"], counters["ftrace_frees"]["class"]) == ("bytes_alloc", "delta")
        assert "global" in counters["ftrace_marks"]["reason"] and "regex" in counters["ftrace_bad"]["reason"]
        file.write_text(text.replace('"Linux_net_rx"', "Linux_net_rx"), encoding=encoding)
        status, message = complaint(TACHO, "config", file)
        assert status == 2 and "line 6" in message, message
    file.write_text("<html/>")
    assert complaint(TACHO, "record", "--config", file, "--", "true")[0] == 2


def reference(bed: Bed) -> None:
    folder = Path(os.environ.get("TACHO_TEST_DATA", "/nowhere")) / "reference"
    if not folder.is_dir():
        skip("TACHO_TEST_DATA is not set")
    flags, groups = (re.findall(r"(?m)^(\w+) ?: (.*)", part)
                     for part in (folder / "xperf-kernel-flags.txt").read_text().split("Kernel Groups:"))
    listed = json.loads(run(TACHO, "list", "--json"))
    assert [flag["name"] for flag in listed["flags"]] == [name for name, _ in flags] and len(flags) == 52
    assert [(group["name"], "+".join(group["flags"])) for group in listed["groups"]] == groups and len(groups) == 13
    text = run(TACHO, "list")
    assert all(name in text for name, _ in flags + groups)

    linux = folder / "gator-events-Linux.xml"
    units = {event.attrib["counter"]: event.get("units") for event in ElementTree.parse(linux).iter("event")}
    ours = by_name(listed["counters"])
    assert len(units) == 15 and all(unit in (None, ours[name]["unit"]) for name, unit in units.items())
    assert ask("config", linux)["collect"] == "stats"
    counters = ask("config", folder / "gator-events-ftrace.xml")["counters"]
    assert len(counters) == 7 and all(counter["source"].startswith("ftrace:") for counter in counters)


def perfetto(bed: Bed) -> None:
    if not has_perfetto():
        skip("node or micromamba is missing")
    trace = bed.record("PROFILE+stats@20ms", "profile", under=NOBODY)
    need_source(trace, "PROFILE")
    events = dump(trace)
    assert query_perfetto(
        trace,
        "select count(*) from perf_sample s join stack_profile_callsite c on s.callsite_id = c.id"
        " join stack_profile_frame f on c.frame_id = f.id where f.name = 'spin_beta'",
        "select count(*) from counter c join counter_track t on c.track_id = t.id"
        " where t.name = 'Linux_irq_irq (CPU 0)'",
    ) == [str(sum(event["stack"][0] == "spin_beta" for event in of_type(events, "sample"))),
          str(sum(event["cpu"] == 0 for event in of_type(events, "counter", "Linux_irq_irq")))]


if __name__ == "__main__":
    main(selection, refusals, stats, samples, symbols, endings, config, reference, perfetto)
