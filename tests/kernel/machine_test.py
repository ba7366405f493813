#!/usr/bin/python3
"""The sources that hear the whole machine, on Debian's kernel in a guest, read with the host's command."""
import json
import os
import shutil
import sys
from pathlib import Path

from tests.guest.guest_test import boot, need
from tests.kernel import throttling
from tests.kernel.bed import (TACHO, Bed, check_against_text, has_perfetto, main, marks, of_type, query_perfetto,
                              scopes, sources)
from tests.support.script import ask, by_name, dump, run

COUNTERS = """<category>
    <event counter="ftrace_ext4_ext4_da_write" enable="ext4/ext4_da_write_end" class="incident"
           regex="^ext4_da_write_end: dev .* len (\\d+) copied"/>
    <event counter="ftrace_kmem_kmalloc" enable="kmem/kmalloc" regex="bytes_alloc=(\\d+)" class="incident"/>
    <event counter="ftrace_f2fs_f2fs_write" enable="f2fs/f2fs_write_end"/>
    </category>"""

SCRIPT = """
    T=/sys/kernel/tracing
    mount -t tracefs tracefs $T; mount -t cgroup2 cgroup /sys/fs/cgroup; ip link set lo up
    record() { name=$1 collect=$2; shift 2; TACHO_TRACE=/out/$name.tacho TACHO_COLLECT=$collect "$@"; }

    dd if=/dev/nvme0n1 of=/dev/null bs=4096 skip=1000 iflag=direct 2>/dev/null & noise=$!
    record direct DISK_IO+DISPATCHER+stats workload direct /dev/nvme0n1
    record system ftrace:block/block_rq_issue+ftrace:syscalls/sys_enter_lseek+system workload threads
    kill $noise || true

    all=SYSCALL+ALL_FAULTS+HARD_FAULTS+INTERRUPT+DPC+DISPATCHER+TIMER+PROC_THREAD+MEMORY+ALPC+IDLE_STATES+stats
    record everything $all+ftrace:syscalls/sys_enter_openat+NETWORKTRACE workload everything
    record flags $(cat /bin/flags) workload everything

    mke2fs /dev/nvme0n1 16384 >/dev/null; mkdir /disk; mount -t ext4 /dev/nvme0n1 /disk
    tacho record -o /out/gator.tacho --config /bin/events.xml -- workload buffered /disk/file

    mkdir $T/instances/oracle; cd $T/instances/oracle; echo mono >trace_clock
    record text SYSCALL+ftrace:kmem/kmalloc sh -c \\
        'echo $$ >set_event_pid; echo raw_syscalls:* kmem:kmalloc >set_event; exec workload threads'
    cat trace >/out/text; cd /tmp; rmdir $T/instances/oracle

    record namespace ftrace:syscalls/sys_enter_lseek unshare -pf --mount-proc workload threads
    tacho record -o /out/killed.tacho --collect ftrace:syscalls/sys_enter_lseek -- workload killed 100 || true
    ls $T/instances >/out/instances

    su nobody -c 'TACHO_TRACE=/out/nobody.tacho TACHO_COLLECT=Latency+stats workload marks 1'
    """


def check_disk(out: Path) -> None:
    events = dump(out / "direct.tacho")
    thread = of_type(events, "begin")[0]["tid"]
    for name in ("block/block_rq_issue", "block/block_rq_complete"):
        requests = [(each["tid"], each["args"]["sector"]) for each in of_type(events, "kernel", name)]
        assert requests == [(thread, 8 * page) for page in range(50)], requests
    assert by_name(scopes(out / "direct.tacho")["writes"]["blocked_on"])["io"]["count"] > 0
    counters = by_name(ask("report", out / "direct.tacho")["counters"])
    assert counters["Linux_block_rq_wr"]["total"] == 204_800 and counters["Linux_block_rq_rd"]["total"] > 0
    assert {event["cpu"] for event in of_type(events, "counter", "Linux_sched_switch")} == {0, 1}

    others = of_type(dump(out / "system.tacho"), "kernel", "block/block_rq_issue")
    assert any(event["cat"] == "other_task" and event.get("comm") == "dd" for event in others), others[:3]
    assert len(marks(out / "system.tacho")) == 23


def check_classes(trace: Path) -> None:
    report = ask("report", trace)
    own, machine = set(report["kernel"]["kernel_events"]), set(report["kernel"]["machine_events"])
    assert own >= {"raw_syscalls/sys_enter", "exceptions/page_fault_user", "sched/sched_switch", "timer/hrtimer_start",
                   "sched/sched_process_fork", "syscalls/sys_enter_openat", "kmem/mm_page_alloc",
                   "syscalls/sys_enter_sendto", "syscalls/sys_enter_msgget", "net/net_dev_xmit"}, own
    assert machine >= {"irq/irq_handler_entry", "irq/softirq_entry", "power/cpu_idle"}, machine
    assert all(name.startswith(("irq/", "power/", "timer/", "net/netif_receive")) for name in machine), machine
    assert by_name(report["counters"])["Linux_net_tx"]["total"] > 1000
    assert by_name(report["scopes"])["everything"]["samples"] == {"major-faults": 1}
    if has_perfetto():
        counts = query_perfetto(
            trace, "select count(*) from slice where name like 'IRQ (nvme%'",
            "select count(*) from counter c join cpu_counter_track t on c.track_id = t.id where t.name = 'cpuidle'",
            "select count(*) from thread_state where state = 'D'", "select count(*) from slice where name = 'msgget'")
        assert all(int(count) > 0 for count in counts), counts


def machine(bed: Bed) -> None:
    need("qemu-system-x86_64")
    out = bed.folder
    published = Path(os.environ.get("TACHO_TEST_DATA", "/nowhere")) / "reference/gator-events-ftrace.xml"
    if published.exists():
        shutil.copy(published, out / "events.xml")
    else:
        (out / "events.xml").write_text(COUNTERS)
    on_linux = {flag["name"]: flag["on_linux"] for flag in json.loads(run(TACHO, "list", "--json"))["flags"]}
    (out / "flags").write_text("+".join(on_linux))
    boot("amd64", "max", SCRIPT + throttling.SCRIPT, out, bed.workload, sys.argv[4], TACHO, out / "events.xml",
         out / "flags")

    given = sources(out / "flags.tacho")
    assert {name: given[name]["available"] for name in on_linux} == on_linux, given

    check_disk(out)
    check_classes(out / "everything.tacho")
    check_against_text(out / "text.tacho", (out / "text").read_text())

    written = "ftrace_ext4_ext4_da_write"
    rows = scopes(out / "gator.tacho")
    assert [rows[name]["counters"][written] for name in ("outer", "idle", "writes")] == [204_800, 0, 204_800], rows
    events = dump(out / "gator.tacho")
    allocated = [event["args"]["bytes_alloc"] for event in of_type(events, "kernel", "kmem/kmalloc")]
    assert allocated and allocated == [event["value"] for event in of_type(events, "counter", "ftrace_kmem_kmalloc")]
    assert [event["value"] for event in of_type(events, "counter", written)] == [4096] * 50
    assert "no tracepoint" in sources(out / "gator.tacho")["ftrace_f2fs_f2fs_write"]["reason"]

    found = marks(out / "namespace.tacho")
    assert len(found) == 22 and all(event["tid"] == event["args"]["offset"] for event in found), found
    assert len(marks(out / "killed.tacho")) == 100
    assert not (out / "instances").read_text()
    throttling.check_throttling(out)

    refused = sources(out / "nobody.tacho")
    assert "perf_event_paranoid" in refused["CSWITCH"]["reason"] and "root" in refused["DISK_IO"]["reason"], refused
    assert all(refused[name]["available"] for name in ("stats", "LOADER", "PROFILE")), refused


if __name__ == "__main__":
    main(machine)
