"""The part of machine_test.py that runs quota_workload.cpp under real CPU quotas."""
import json
from pathlib import Path

from tests.support.script import Json, ask, by_name

PLANTED = 30
THROTTLED = ("ancestor", "with_stats", "namespace", "late", "version_1")

SCRIPT = """
    cd /sys/fs/cgroup; echo +cpu >cgroup.subtree_control
    limited() {
        name=$1 collect=$2 quota=$3 inner=$4; shift 4
        mkdir -p $name/inner; echo $quota 300000 >$name/cpu.max
        TACHO_TRACE=/out/quota-$name.tacho TACHO_COLLECT=$collect tacho_quota_workload $name/$inner $name "$@"
        cp $name/cpu.stat /out/quota-$name.stat; rmdir $name/inner $name
    }
    limited ancestor '' 100000 inner
    limited with_stats stats+PERF_COUNTER 100000 inner
    limited namespace '' 100000 . namespace
    if [ -e cpu.stat.local ]; then
        mkdir hidden; echo +cpu >hidden/cgroup.subtree_control; limited hidden '' 100000 inner namespace
    fi
    limited late '' max inner late

    mkdir roomy; echo 1000000 100000 >roomy/cpu.max
    sh -c 'echo $$ >roomy/cgroup.procs; TACHO_TRACE=/out/quota-roomy.tacho workload profile
           su nobody -c "tacho doctor --json" >/out/quota-doctor'
    rmdir roomy

    # The controller is free for version 1 once the kernel has let go of the removed cgroups.
    echo -cpu >cgroup.subtree_control; mkdir /version_1; cd /
    for attempt in $(seq 50); do mount -t cgroup -o cpu cgroup /version_1 2>/dev/null && break; sleep 0.2; done
    cd /version_1; mkdir -p pod/inner; echo 300000 >pod/cpu.cfs_period_us; echo 100000 >pod/cpu.cfs_quota_us
    TACHO_TRACE=/out/quota-version_1.tacho tacho_quota_workload pod/inner pod
    cp pod/cpu.stat /out/quota-version_1.stat; cd /tmp
    """


def time_by_kind(frame: Json) -> dict[tuple[str, str], int]:
    return {(cause["scope"], cause["kind"]): cause["time_ns"] for cause in frame["causes"]}


def check_throttled(trace: Path) -> None:
    explained = ask("explain", trace, "--top", "50")
    frames = {frame["args"]["n"]: frame for frame in explained["slowest"]}
    stopped, crowded = time_by_kind(frames[PLANTED]), time_by_kind(frames[PLANTED + 1])
    assert stopped.get(("simulate", "throttled"), 0) > 2 * stopped.get(("simulate", "preempted"), 0), (trace, stopped)
    assert ("render", "preempted") in crowded and ("render", "throttled") not in crowded, (trace, crowded)
    assert not any("cgroup" in sentence for sentence in explained["unknowns"]), explained["unknowns"]

    stat = {key: int(value) for key, value in map(str.split, trace.with_suffix(".stat").read_text().splitlines())}
    kernels_total = stat.get("throttled_time") or 1000 * stat["throttled_usec"]
    counters = by_name(ask("report", trace)["counters"])
    assert 0.5 * kernels_total < counters["cgroup_throttled"]["total"] < 1.1 * kernels_total, (trace, counters, stat)
    if trace.stem != "quota-hidden":
        assert 1 <= counters["cgroup_throttled_periods"]["total"] <= stat["nr_throttled"], (trace, counters, stat)


def check_throttling(out: Path) -> None:
    for name in THROTTLED:
        check_throttled(out / f"quota-{name}.tacho")
    # A quota above the namespace's root shows only from Linux 6.6.
    if (out / "quota-hidden.tacho").exists():
        check_throttled(out / "quota-hidden.tacho")
    report = ask("report", out / "quota-roomy.tacho")
    assert not report["counters"] and by_name(report["sources"])["cgroup_throttled"]["available"], report
    doctor = by_name(json.loads((out / "quota-doctor").read_text())["checks"])["throttling"]
    assert doctor["ok"] and "10 CPUs" in doctor["detail"], doctor
