"""Tests the ETW collector with real programs: python -m tests.windows.etw_test FOLDER_OF_PROGRAMS

On Windows, as administrator, it records live ETW. Anywhere else it tests that the collector says that it is
unavailable, and then exits as skipped, unless --unavailable asks for that part alone.
"""
import ctypes
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from tests.support.script import Json, by_name, json_lines, skip
from tests.windows.bed import UNDER_WINE, Bed, run_test

MILLISECOND = 1_000_000
WORK = {"sleep": (1, 0), "spin": (1, 0), "join": (1, 0), "short life": (1, 0), "write": (1, 0), "log": (1, 0)}
MIXED = "Latency+stack:CSWITCH+FILE_IO_INIT+etw:*Tacho.Test:4:1+etw:No-Such-Provider+sample:cycles"


def is_administrator() -> bool:
    if sys.platform == "win32":
        return bool(ctypes.windll.shell32.IsUserAnAdmin())
    return False


def sources(bed: Bed) -> dict[str, Json]:
    return by_name(bed.info()["sources"])


def doctor(bed: Bed) -> dict[str, Json]:
    return by_name(json.loads(bed.tacho("doctor", "--json"))["checks"])


def sessions() -> list[str]:
    listing = subprocess.run(["logman", "query", "-ets"], capture_output=True, errors="replace", check=True).stdout
    return [line.split()[0] for line in listing.splitlines() if line.startswith("Tacho-")]


def calls(bed: Bed) -> None:
    bed.run("etw_calls")


def linux_items(bed: Bed) -> None:
    bed.run("etw_program", "serve", TACHO_COLLECT="ftrace:kmem/kmalloc+stats+pcm:memory")
    found = sources(bed)
    assert all("Linux" in found[name]["reason"] for name in ("ftrace:kmem/kmalloc", "stats", "pcm:memory")), found


def no_writer(bed: Bed) -> None:
    bed.run("etw_program", "serve", TACHO_WRITER="none", TACHO_COLLECT="PROFILE")
    assert all("TACHO_WRITER=none" in sources(bed)[name]["reason"] for name in ("CSWITCH", "PROFILE")), sources(bed)


def unavailable(bed: Bed) -> None:
    done = bed.run("etw_program", "work", TACHO_COLLECT=MIXED)
    assert not done.stderr and bed.counts() == WORK, done
    word = "Wine" if UNDER_WINE else "administrator"
    found = sources(bed)
    kernel = ("CSWITCH", "PROFILE", "DISK_IO", "stack:CSWITCH", "sample:cycles")
    assert len({found[name]["reason"] for name in kernel}) == 1 and word in found["CSWITCH"]["reason"], found
    assert not found["etw:No-Such-Provider"]["available"], found
    assert by_name(json.loads(bed.read("report", None, "--json"))["scopes"])["sleep"]["blocked_ns"] is None
    assert word in doctor(bed)["context switches"]["detail"]


def live(bed: Bed) -> None:
    assert all(doctor(bed)[name]["ok"] for name in ("context switches", "samples", "ETW providers")), doctor(bed)
    bed.run("etw_program", "work", TACHO_COLLECT=MIXED)
    # A DLL learns of the exit under the loader's lock, where it can only disable its session.
    if (bed.programs / "tacho.dll").exists():
        assert len(sessions()) <= 1, sessions()
        bed.tacho("recover")
    assert bed.counts() == WORK and not sessions()
    missing = {name for name, source in sources(bed).items() if not source["available"]}
    # Few virtual machines have counters.
    assert missing - {"sample:cycles"} == {"etw:No-Such-Provider"}, sources(bed)
    assert bed.info()["lost"] == 0, bed.info()

    scopes = by_name(json.loads(bed.read("report", None, "--json"))["scopes"])
    assert all(scopes[name]["unknown_ns"] == 0 for name in WORK), scopes
    assert scopes["sleep"]["blocked_ns"] > 250 * MILLISECOND and scopes["sleep"]["blocked_in"], scopes["sleep"]
    assert scopes["short life"]["blocked_ns"] > 50 * MILLISECOND, scopes["short life"]
    assert scopes["join"]["woken_by"], scopes["join"]
    spin = scopes["spin"]
    assert spin["blocked_ns"] < 30 * MILLISECOND, spin
    assert spin["samples"]["cpu-clock"] > spin["running_ns"] / MILLISECOND / 2, spin
    assert "sample:cycles" in missing or spin["samples"]["cycles"] > 0, spin

    events = json_lines(bed.read("dump"))
    assert any(len(event["stack"]) > 2 for event in events if event["type"] == "sample")
    kernel = [event for event in events if event["type"] == "kernel"]
    assert not any(event.get("cat") == "other_task" for event in kernel)

    def fields(name: str) -> list[Json]:
        return [event["args"] for event in kernel if event["name"] == name]

    assert [(each["number"], each["who"]) for each in fields("Tacho.Test/Hello")] == [(n, "wörld") for n in range(100)]
    assert any(each["rwbs"] == "W" for each in fields("block/block_rq_complete"))
    assert any(each["path"].lower().endswith("winmm.dll") for each in fields("Image/Load"))
    assert any(each["name"].endswith((".sys", ".exe")) for each in fields("irq/softirq_entry"))
    assert any(each["OpenPath"].endswith("written.bin") for each in fields("FileIo/Create"))


def installed_provider(bed: Bed) -> None:
    bed.run("etw_program", "work", TACHO_COLLECT="none+etw:Microsoft-Windows-Kernel-Process:4:0x40")
    loads = [event["args"] for event in json_lines(bed.read("dump"))
             if event["type"] == "kernel" and event["name"].startswith("Microsoft-Windows-Kernel-Process/")]
    assert any(each.get("ImageName", "").lower().endswith("winmm.dll") for each in loads), loads


def killed(bed: Bed) -> None:
    def serve(trace: str) -> subprocess.Popen[bytes]:
        child = subprocess.Popen(bed.command("etw_program", "serve"), env=bed.environment({"TACHO_TRACE": trace}),
                                 cwd=bed.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert child.stdout is not None and child.stdout.readline()
        return child

    with serve(bed.trace.name) as survivor:
        for _ in range(20):
            with serve("killed.tacho") as victim:
                victim.kill()
            assert len(sessions()) == 2, sessions()
        assert not doctor(bed)["dead ETW sessions"]["ok"]
        bed.tacho("recover")
        assert [name.split("-")[1] for name in sessions()] == [str(survivor.pid)]
    assert by_name(json.loads(bed.read("report", None, "--json"))["scopes"])["sleep"]["blocked_ns"] > 250 * MILLISECOND


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if UNDER_WINE and not (shutil.which("wine") and "TACHO" in os.environ):
        skip("it needs wine, and TACHO set to the command for Linux")
    tests: list[Callable[[Bed], None]] = [calls, linux_items, no_writer]
    tests += [live, installed_provider, killed] if is_administrator() else [unavailable]
    for test in tests:
        run_test(test, Path(sys.argv[1]).resolve())
        print("ok     ", test.__name__, flush=True)
    if not is_administrator() and "--unavailable" not in sys.argv:
        skip("live ETW needs Windows, and a prompt that runs as administrator")


if __name__ == "__main__":
    main()
