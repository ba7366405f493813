#!/usr/bin/python3
"""Runs workload.cpp in each mode side by side, each on a disk of its own that fills and frees.

Memory and descriptors must stay flat, and every event must be recorded or counted as lost. TACHO names the command.
"""
import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tests.support.script import Json, ask, by_name, run, skip

CAP = 2 << 20
SMALL = {"TACHO_BUFFER": "512K"}
MODES: dict[str, dict[str, str]] = {
    "default": {},
    "stream": SMALL,
    "ring": SMALL | {"TACHO_MODE": "ring"},
    "drop": SMALL | {"TACHO_OVERFLOW": "drop"},
    "no-writer": SMALL | {"TACHO_WRITER": "none"},
    "capped": SMALL | {"TACHO_MAX_SIZE": str(CAP)},
    # With a modifier, the counter takes a descriptor in each thread.
    "counted": SMALL | {"TACHO_COLLECT": "count:page-faults:u,sample:page-faults@100,stats", "TACHO_COUNTED": "batch"},
}

# In rounds. The disk is full for long enough to overrun a small buffer.
CYCLE = 30
FULL = range(10, 20)
SNAPSHOTS = (5, 15, 25)


class Usage(NamedTuple):
    private_kib: int
    mapped_kib: int
    mappings: int
    descriptors: int
    threads: int


# A thread that assists the writer maps an encoder, which is kept for the next. Here at most two assist at once.
SLACK = Usage(private_kib=1024, mapped_kib=36 << 10, mappings=6, descriptors=0, threads=0)


def usage_of(pid: int) -> Usage:
    process = Path(f"/proc/{pid}")
    status = dict(re.findall(r"(\w+):\s+(\d+)", (process / "status").read_text()))
    # The writer has a table of its own.
    descriptors = 0
    for table in process.glob("task/*/fd"):
        try:
            descriptors += len(os.listdir(table))
        except OSError:
            continue
    return Usage(int(status["RssAnon"]), int(status["VmSize"]), (process / "maps").read_text().count("\n"), descriptors,
                 int(status["Threads"]))


def typical(usages: list[Usage]) -> Usage:
    return Usage(*(sorted(figures)[len(figures) // 2] for figures in zip(*usages)))


class Soak:
    def __init__(self, mode: str, folder: Path, workload: str) -> None:
        self.mode = mode
        self.disk, self.buffers = folder / "disk", folder / "buffers"
        for place in (self.disk, self.buffers):
            place.mkdir(parents=True)
            run("mount", "-t", "tmpfs", "-o", "size=256M", "soak", place)
        self.trace = self.disk / "soak.tacho"
        self.ballast = self.disk / "ballast"
        self.errors = folder / "errors"
        environment = {key: value for key, value in os.environ.items() if not key.startswith("TACHO_")} | MODES[mode]
        environment |= {"TACHO_TRACE": str(self.trace), "TACHO_BUFFER_DIR": str(self.buffers)}
        with self.errors.open("w") as errors:
            self.process = subprocess.Popen(workload, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                            stderr=errors, encoding="utf-8", bufsize=1)
        self.emitted = self.batches = self.refusals = 0
        self.rotated: dict[str, int] = {}
        self.usages: list[Usage] = []

    def tell(self, command: str) -> list[int]:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(command + "\n")
        return [int(word) for word in self.process.stdout.readline().split()]

    def fill_disk(self) -> None:
        # The writer may take a little more meanwhile, and leaves the last 5% in any case.
        free = os.statvfs(self.disk)
        with self.ballast.open("w") as file:
            os.posix_fallocate(file.fileno(), 0, free.f_bavail * free.f_frsize - (4 << 20))

    def round(self, microseconds: int) -> None:
        self.emitted, self.batches, child, events = self.tell(f"round {microseconds}")
        trace = self.disk / f"soak.pid-{child}.tacho"
        if self.ballast.exists():
            assert not trace.exists()
            self.refusals += 1
            return
        info = ask("info", trace)
        assert info["events"] + info["lost"] == events and info["ending"] == "exit", info
        trace.unlink()

    def check_writer_sleeps(self) -> None:
        """While the disk is full and the program is idle, the writer has nothing to do."""
        def cpu_ticks() -> int:
            return sum(map(int, Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15]))

        before = cpu_ticks()
        time.sleep(1)
        assert cpu_ticks() - before < os.sysconf("SC_CLK_TCK") / 4

    def check_newest(self, trace: Path) -> None:
        """A ring cannot say how much it has overwritten, but must have all that came after."""
        report = ask("report", trace)
        batch = by_name(report["counters"])["batch"]
        assert report["lost"] == 0 and batch["count"] == self.batches - batch["min"] + 1, (batch, report["lost"])

    def snapshot(self, from_outside: bool) -> None:
        path = self.disk / "now.tacho"
        if from_outside:
            run(os.environ["TACHO"], "snapshot", str(self.process.pid), "-o", path, TACHO_BUFFER_DIR=str(self.buffers))
        else:
            assert self.tell(f"snapshot {path}") == [int(not self.ballast.exists())]
        if self.ballast.exists():
            assert not list(self.disk.glob("*now*"))
            self.refusals += 1
            return
        assert ask("info", path)["ending"] == "snapshot"
        if self.mode == "ring":
            self.check_newest(path)
        path.unlink()

    def count_rotated(self) -> None:
        """A round is far less than the cap, so each file is seen before it is removed."""
        size = 0
        for path in self.disk.glob("soak*.tacho"):
            try:
                size += path.stat().st_size
            except FileNotFoundError:
                continue
            if path != self.trace and path.name not in self.rotated:
                self.rotated[path.name] = ask("info", path)["events"]
        assert size <= CAP, size

    def finish(self) -> Json:
        self.process.communicate()
        complaints = self.errors.read_text().splitlines()
        assert self.process.returncode == 0, (self.process.returncode, complaints[-20:])
        assert len(complaints) == self.refusals and all("No space" in line for line in complaints), complaints[:20]
        assert not list(self.buffers.iterdir()) and not list(self.disk.glob(".*"))
        if self.mode == "capped":
            self.count_rotated()
        return ask("info", self.trace)

    def run(self, rounds: int, microseconds: int) -> str:
        for number in range(rounds):
            step = number % CYCLE
            if step == FULL.start:
                self.fill_disk()
            if number == FULL.stop:
                self.check_writer_sleeps()
            if step == FULL.stop:
                self.ballast.unlink()
            self.round(microseconds)
            if step in SNAPSHOTS:
                self.snapshot(from_outside=step > FULL.stop)
            if self.mode == "capped":
                self.count_rotated()
            self.usages.append(usage_of(self.process.pid))

        info = self.finish()
        recorded = info["events"] + sum(self.rotated.values())
        # A note gives the share of samples and the OS's counters.
        lost = info["lost"] - sum(map(int, re.findall(r"(\d+) of the lost events are", " ".join(info["notes"]))))
        early, late = typical(self.usages[CYCLE * 2 // 3:CYCLE]), typical(self.usages[-CYCLE // 3:])
        row = " | ".join([self.mode, f"{self.emitted:,}", f"{recorded:,}", f"{lost:,}",
                          *(f"{before:,} → {after:,}" for before, after in zip(early, late))])
        if self.mode == "ring":
            self.check_newest(self.trace)
        else:
            assert recorded + lost == self.emitted, row
            assert (lost == 0) == (self.mode == "default"), row
        # A sanitizer keeps what has been freed.
        for name in ("descriptors", "threads") if os.environ.get("SANITIZERS") else Usage._fields:
            assert getattr(late, name) <= getattr(early, name) + getattr(SLACK, name), f"{name} grew: {row}"
        return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload")
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--rounds", type=int, default=600, help=f"a multiple of {CYCLE}")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.folder is None:
        unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() != 0 else [])]
        with tempfile.TemporaryDirectory() as folder:
            if subprocess.run([*unshare, "mount", "-t", "tmpfs", "soak", folder], check=False).returncode != 0:
                skip("a disk of its own cannot be mounted")
            sys.exit(subprocess.run([*unshare, sys.executable, *sys.argv, "--folder", folder], check=False).returncode)

    microseconds = int(options.minutes * 60e6 / options.rounds)
    soaks = [Soak(mode, options.folder / mode, options.workload) for mode in options.modes]
    with ThreadPoolExecutor(len(soaks)) as pool:
        results = [pool.submit(soak.run, options.rounds, microseconds) for soak in soaks]
    print("Mode | Emitted | Recorded | Lost | Private KiB | Mapped KiB | Mappings | Descriptors | Threads")
    for soak, result in zip(soaks, results):
        soak.process.kill()
        print(f"{soak.mode} FAILED: {result.exception()!r:.2000}" if result.exception() else result.result())
    for result in results:
        result.result()


if __name__ == "__main__":
    main()
