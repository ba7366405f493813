#!/usr/bin/python3
"""Machines with many CPUs, CPUs that come later, multipath disks and old kernels, as fake_machine.cpp fakes them."""
import os
import platform
from pathlib import Path

from tests.kernel.bed import Bed, main, need_source, of_type, scopes, sources
from tests.support.script import ask, dump, run, skip

MILLISECOND = 1_000_000


def record(bed: Bed, scene: str, collect: str = "", cpus: int = 0, files: dict[str, str] | None = None,
           **more: str) -> tuple[Path, str]:
    if not {0, 1} <= os.sched_getaffinity(0):
        skip("CPUs 0 and 1 are not both there")
    settings = bed.settings(collect) | more
    root = bed.folder / f"root{bed.traces}"
    files = files or {}
    if cpus:
        files |= {f"sys/devices/system/cpu/{name}": f"0-{cpus - 1}" for name in ("possible", "online")}
        settings["FAKE_CPUS"] = str(cpus)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    # The scenes start the recording themselves.
    settings["FAKE_TRACE"] = trace = settings.pop("TACHO_TRACE")
    return Path(trace), run("taskset", "-c", "0,1", bed.workload, scene, status=0, FAKE_ROOT=str(root), **settings)


def descriptors(bed: Bed) -> None:
    for cpus, collect in ((64, "stats"), (64, "stats+PROFILE"), (256, "stats+PROFILE"), (1024, "stats")):
        trace, limit = record(bed, "older_threads", collect, cpus)
        need_source(trace, "CSWITCH")
        nap = scopes(trace)["nap"]
        assert (nap["count"], nap["unknown_ns"], int(limit)) == (13, 0, 1024), (cpus, collect, nap, limit)
        assert of_type(dump(trace), "counter", "Linux_meminfo_memfree")
        assert "PROFILE" not in collect or sources(trace)["PROFILE"]["available"]


def short_lived_threads(bed: Bed) -> None:
    trace, _ = record(bed, "short_lived_threads", cpus=256)
    need_source(trace, "CSWITCH")
    nap = scopes(trace)["nap"]
    assert nap["count"] == 40 and nap["unknown_ns"] == 0 and nap["running_ns"] < 40 * MILLISECOND, nap
    events = dump(trace)
    nappers = {event["tid"] for event in of_type(events, "begin", "nap")}
    assert nappers <= {event["tid"] for event in of_type(events, "thread_exit")}
    begin, = of_type(events, "begin", "watched")
    sleeps = [out for out in of_type(events, "switch_out")
              if out["tid"] == begin["tid"] and out["ts"] > begin["ts"] and not out["preempted"]]
    assert len(sleeps) >= 10 and {out["cpu"] for out in sleeps} <= {0, 1}, sleeps

    # Without the threads' own readings, a sleep that was missed must not count as running.
    nap = scopes(record(bed, "short_lived_threads", "-THREAD_TIMES", 256)[0])["nap"]
    assert nap["unknown_ns"] > 0 and (nap["running_ns"] or 0) < 40 * MILLISECOND, nap


def busy_latecomer(bed: Bed) -> None:
    trace, _ = record(bed, "busy_latecomer", "-THREAD_TIMES", 256)
    need_source(trace, "CSWITCH")
    assert scopes(trace)["busy"]["unknown_ns"] == 0
    assert not any("dropped" in note for note in ask("info", trace)["notes"])


def added_cpu(bed: Bed) -> None:
    for cpus in (2, 256):
        trace, _ = record(bed, "added_cpu", "PROFILE,-THREAD_TIMES", cpus)
        need_source(trace, "CSWITCH")
        found = scopes(trace)
        assert found["on the new CPU"]["unknown_ns"] == 0 and found["nap"]["blocked_ns"] >= 4 * MILLISECOND, found
        assert any(sample["cpu"] == 1 for sample in of_type(dump(trace), "sample"))


def slow_profile(bed: Bed) -> None:
    if "thread" in os.environ["SANITIZERS"] or tuple(map(int, platform.release().split(".")[:2])) < (5, 16):
        skip("the sampling timer does not run here")
    trace, _ = record(bed, "older_threads", "PROFILE@4ms", 256)
    assert any("PROFILE samples by a timer" in note for note in ask("info", trace)["notes"])


def stats(bed: Bed) -> None:
    idle = "0 0 0 0 0 0 0 0"
    files = {"sys/block/nvme0n1/stat": idle, "sys/block/nvme0n1/device/iopolicy": "numa",
             "sys/block/nvme0c0n1/stat": idle, "sys/block/nvme0c0n1/device/cntlid": "1",
             "sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq": "1000000",
             "proc/cpuinfo": "processor\t: 0\nmodel\t\t: 85\ncpu MHz\t\t: 2399.987\n"}
    old_frequency = 2_399_987_000 if platform.machine() == "x86_64" else 1_000_000_000
    for kernel, frequency in (("5.15.0-91-generic", old_frequency), ("6.1.0", 1_000_000_000)):
        events = dump(record(bed, "disk_write", "stats", files=files, FAKE_KERNEL=kernel)[0])
        assert sum(event["value"] for event in of_type(events, "counter", "Linux_block_rq_wr")) == 4096
        assert {event["value"] for event in of_type(events, "counter", "Linux_power_cpu_freq")
                if event["cpu"] == 0} == {frequency}


if __name__ == "__main__":
    main(descriptors, short_lived_threads, busy_latecomer, added_cpu, slow_profile, stats)
