"""What the tests of the kernel's sources share. Each script is run as SCRIPT CASE WORKLOAD [PLUGIN]."""
import bisect
import functools
import math
import os
import platform
import re
import shutil
import struct
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from tests.support.script import ROOT, Json, ask, by_name, dump, run, skip

TACHO = os.environ["TACHO"]
NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups") if os.geteuid() == 0 else ()
# The type and the config of perf events.
SOFTWARE_EVENT, INSTRUCTIONS, CACHE_MISSES = (1, 0), (0, 1), (0, 3)


class Bed:
    """A folder that any user may write, with a copy of the workload."""

    def __init__(self, folder: Path, buffers: Path) -> None:
        self.folder = folder
        self.buffers = buffers
        for each in (folder, self.buffers):
            each.chmod(0o1777)
        self.workload = Path(shutil.copy(sys.argv[2], folder / "workload"))
        self.traces = 0

    @functools.cached_property
    def plugin(self) -> Path:
        return Path(shutil.copy(sys.argv[3], self.folder))

    def settings(self, collect: str) -> dict[str, str]:
        self.traces += 1
        return {"TACHO_TRACE": str(self.folder / f"{self.traces}.tacho"), "TACHO_COLLECT": collect,
                "TACHO_BUFFER_DIR": str(self.buffers)}

    def record(self, collect: str, *arguments: str | Path, under: tuple[str, ...] = (), status: int = 0,
               **more: str) -> Path:
        settings = self.settings(collect) | more
        run(*under, self.workload, *arguments, status=status, **settings)
        return Path(settings["TACHO_TRACE"])


def sources(trace: Path) -> dict[str, Json]:
    return by_name(ask("info", trace)["sources"])


def kernel_version() -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", platform.release())[:2])


def perf_event_opens(event: tuple[int, int]) -> bool:
    """Asks the kernel whether an ordinary user may open it. Under a seccomp filter, Tacho does not try by default."""
    if "\nSeccomp:\t2" in Path("/proc/self/status").read_text():
        return False
    perf_event_open = {"x86_64": 298, "aarch64": 241}[platform.machine()]
    exclude_kernel_and_hypervisor = 0x60
    attributes = struct.pack("IIQ24xQ16x", event[0], 64, event[1], exclude_kernel_and_hypervisor)
    call = f"import ctypes; print(ctypes.CDLL(None).syscall({perf_event_open}, {attributes!r}, 0, -1, -1, 0))"
    return int(run(*NOBODY, sys.executable, "-I", "-c", call)) >= 0


def need_source(trace: Path, name: str, event: tuple[int, int] = SOFTWARE_EVENT) -> None:
    """A source that is missing from the trace is a skip only if the machine refuses the perf event behind it."""
    if not (source := sources(trace)[name])["available"]:
        assert not perf_event_opens(event), f"the machine has perf events, but the trace lacks {name}: {source}"
        skip(source["reason"])


def scopes(trace: Path) -> dict[str, Json]:
    return by_name(ask("report", trace)["scopes"])


def of_type(events: list[Json], kind: str, name: str | None = None) -> list[Json]:
    return [event for event in events if event["type"] == kind and name in (None, event.get("name"))]


def marks(trace: Path) -> list[Json]:
    """The workload's failing calls of lseek."""
    return [event for event in of_type(dump(trace), "kernel", "syscalls/sys_enter_lseek")
            if event["args"]["fd"] & 0xffffffff == 0xffffffff]


def check_against_text(trace: Path, text: str) -> None:
    """Each of the main thread's calls and allocations must be in the kernel's own text, with its time and fields."""
    pid = ask("info", trace)["pid"]
    printed: dict[str, list[tuple[float, str]]] = {"sys_enter": [], "sys_exit": [], "kmalloc": []}
    for time, name, rest in re.findall(rf"-{pid} +\[\d+\] \S+ +([\d.]+): (sys_enter|sys_exit|kmalloc): (.*)", text):
        printed[name].append((float(time) * 1e9, rest))
    events = [event for event in of_type(dump(trace), "kernel") if event["tid"] == pid]
    # The kernel stamps each copy of an event apart, but both between the thread's calls and returns on either side.
    calls = [-math.inf, *(event["ts"] for event in events if event["name"].startswith("raw_syscalls/")), math.inf]
    seen = set()
    for event in events:
        fields, name = event["args"], event["name"].split("/")[1]
        earliest = calls[bisect.bisect_left(calls, event["ts"]) - 1] - 1e6
        latest = calls[bisect.bisect_right(calls, event["ts"])] + 1e6
        if name == "sys_enter":
            wanted = f"NR {fields['id']} ({', '.join(format(fields[f'args[{i}]'], 'x') for i in range(6))})"
        elif name == "sys_exit":
            wanted = f"NR {fields['id']} = {fields['ret']}"
        else:
            wanted = f"bytes_req={fields['bytes_req']} bytes_alloc={fields['bytes_alloc']} "
        assert any(wanted in rest and earliest < time < latest for time, rest in printed[name]), event
        seen.add(name)
    assert seen == set(printed), seen


def has_perfetto() -> bool:
    return all(shutil.which(program) for program in ("node", "micromamba"))


def query_perfetto(trace: Path, *queries: str) -> list[str]:
    """The one value that each query gives on the export, in which Perfetto must find no fault."""
    export = trace.with_suffix(".pftrace")
    run(TACHO, "export", trace, "--format", "perfetto", "-o", export)
    faults = "select group_concat(name) from stats where severity in ('error', 'data_loss') and value > 0"
    values = run(ROOT / "tests/tools/perfetto-sql", export, faults, *queries).splitlines()[1::2]
    assert values[0] == "NULL", values[0]
    return values[1:]


def main(*cases: Callable[[Bed], None], buffers_in: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory(dir=buffers_in or folder) as buffers:
        {case.__name__: case for case in cases}[sys.argv[1]](Bed(Path(folder), Path(buffers)))
