#!/usr/bin/python3
"""Traces workload.cpp on other kernels and CPUs, and reads the traces with the host's command.

    guest_test.py arm64 BUILD_DIR     cross-builds the library in BUILD_DIR
    guest_test.py amd64 WORKLOAD
"""
import os
import platform
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from tests.support.script import ROOT, Json, ask, by_name, dump, run, skip

HERE = Path(__file__).parent
CLOCK_ERROR_NS = 2000


def need(*programs: str) -> None:
    if platform.freedesktop_os_release()["ID"] != "debian" or platform.machine() != "x86_64":
        skip("the guests need Debian's packages and an x86-64 host")
    for program in ("cpio", *programs):
        if shutil.which(program) is None:
            skip(f"{program} is missing")


def boot(arch: str, cpu: str, script: str, out: Path, *programs: str | Path, counts_instructions: bool = False) -> None:
    (out / "script").write_text("set -e\n" + script)
    run(HERE / "guest", arch, cpu, out / "script", out, *programs,
        GUEST_COUNTS_INSTRUCTIONS=str(int(counts_instructions)))


def check_scopes(trace: Path) -> Json:
    report = ask("report", trace)
    scopes = by_name(report["scopes"])
    assert [scopes[name]["count"] for name in ("round", "nap", "leaf")] == [60, 60, 30_000], scopes
    assert report["lost"] == 0

    # Each round began between two of the program's own readings of the clock.
    begins = {}
    for event in dump(trace):
        if event["type"] == "begin" and event["name"] == "round":
            begins[event["tid"]] = event
        elif event["type"] == "args":
            begin = begins[event["tid"]]
            earliest, latest = begin["args"]["before"], event["args"]["after"]
            assert earliest - CLOCK_ERROR_NS <= begin["ts"] <= latest + CLOCK_ERROR_NS, (begin, event)
    assert len(begins) == 3
    return report


def check_switches(trace: Path) -> None:
    report = check_scopes(trace)
    assert by_name(report["sources"])["CSWITCH"]["available"], report["sources"]
    nap = by_name(report["scopes"])["nap"]
    assert nap["blocked_ns"] > 0 and nap["unknown_ns"] == 0, nap
    assert sum(event["type"] == "switch_out" and not event["preempted"] for event in dump(trace)) >= 30


def build_for_arm64(build: str, source: Path, out: Path) -> Path:
    compiler = "aarch64-linux-gnu-g++"
    need("qemu-system-aarch64", compiler)
    zstd = Path(run(HERE / "unpack", "arm64").strip())
    run("cmake", "-S", ROOT, "-B", build, "-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
        f"-DCMAKE_CXX_COMPILER={compiler}", "-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc", "-DTACHO_WERROR=ON",
        f"-DTACHO_ZSTD_INCLUDE_DIR={zstd}", f"-DTACHO_ZSTD_LIBRARY={zstd}/libzstd.a",
        *(f"-DTACHO_BUILD_{part}=OFF" for part in ("TOOLS", "ADAPTERS", "EXAMPLES", "TESTS", "BENCH")))
    run("cmake", "--build", build)
    # It has the same path in the guest, so that the host finds its symbols.
    workload = out / "workload"
    run(compiler, "-std=c++20", "-O2", "-static", f"-I{ROOT}/include", source, f"{build}/sdk/libtacho.a",
        zstd / "libzstd.a", "-o", workload)
    return workload


def arm64(build: str, out: Path) -> None:
    workload = build_for_arm64(build, HERE / "workload.cpp", out)
    boot("arm64", "cortex-a57", f"""
        mkdir -p '{out}'; cp /bin/workload '{workload}'
        TACHO_TRACE=/out/exit.tacho workload
        TACHO_TRACE=/out/crash.tacho '{workload}' crash || echo $? >/out/status
        """, out, workload)

    assert ask("info", out / "exit.tacho")["clock"] == "tsc"
    assert b"cntvct" in (out / "exit.tacho").read_bytes().lower()
    check_switches(out / "exit.tacho")
    check_scopes(out / "crash.tacho")
    assert int((out / "status").read_text()) == 128 + signal.SIGSEGV
    crash = ask("info", out / "crash.tacho")["crash"]
    assert (crash["signal"], crash["address"]) == (signal.SIGSEGV, "0x10"), crash
    assert crash["stack"][:2] == ["fall_over", "main"], crash


def amd64(workload: str, out: Path) -> None:
    need("qemu-system-x86_64")
    boot("amd64", "qemu64", """
        cat /proc/sys/kernel/perf_event_paranoid >/out/paranoia
        su nobody -c 'TACHO_TRACE=/out/refused.tacho workload; tacho doctor' >/out/doctor
        $(sed -n 's/^ *sudo \\(sysctl .*\\)/\\1/p' /out/doctor)
        su nobody -c 'TACHO_TRACE=/out/allowed.tacho workload'
        echo 0 >/sys/devices/system/cpu/cpu1/online
        su nobody -c 'TACHO_TRACE=/out/offline.tacho workload'
        """.replace("workload", Path(workload).name), out, workload, os.environ["TACHO"])

    assert int((out / "paranoia").read_text()) == 3
    info = ask("info", out / "refused.tacho")
    assert info["clock"] == "os" and any("invariant TSC" in note for note in info["notes"]), info
    switches = by_name(info["sources"])["CSWITCH"]
    assert not switches["available"] and "perf_event_paranoid" in switches["reason"], switches

    report = check_scopes(out / "refused.tacho")
    assert by_name(report["scopes"])["nap"]["blocked_ns"] > 0
    for number in range(3):
        thread = by_name(report["threads"])[f"worker {number}"]
        assert thread["running_ns"] > 0 and thread["preempted_ns"] is not None, thread

    assert "sudo sysctl kernel.perf_event_paranoid=2" in (out / "doctor").read_text()
    check_switches(out / "allowed.tacho")
    check_switches(out / "offline.tacho")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        {"arm64": arm64, "amd64": amd64}[sys.argv[1]](sys.argv[2], Path(folder))
