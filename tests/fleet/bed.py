"""Makes the traces of a fleet. Each test script is run as SCRIPT CASE WORKLOAD TABLE_READER PYTHON_PACKAGE."""
import os
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.support.script import Json, ask, run

TACHO = os.environ["TACHO"]
WORKLOAD, TABLE_READER, PACKAGE = sys.argv[2:5]
ABOUT, FILE_HEADER_SIZE, CHUNK_HEADER_SIZE = 1, 32, 56


def record(trace: Path, *arguments: object, **settings: str) -> str:
    trace.parent.mkdir(parents=True, exist_ok=True)
    return run(WORKLOAD, *map(str, arguments), status=0, TACHO_TRACE=str(trace), **settings)


@contextmanager
def running(trace: Path, *arguments: object, **settings: str) -> Iterator["subprocess.Popen[str]"]:
    """A game that has reached its first trace point. Its buffer is in the trace's folder, and so goes with that."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("TACHO_")}
    environment |= {"TACHO_TRACE": str(trace), "TACHO_BUFFER_DIR": str(trace.parent), **settings}
    with subprocess.Popen([WORKLOAD, "game", *map(str, arguments)], env=environment, stdout=subprocess.PIPE,
                          text=True) as game:
        try:
            assert game.stdout and game.stdout.readline()
            wait_until(lambda: trace.exists() and trace.stat().st_size > FILE_HEADER_SIZE + CHUNK_HEADER_SIZE)
            yield game
        finally:
            game.terminate()


def wait_until(condition: Callable[[], object], describe: Callable[[], object] = str) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, describe()
        time.sleep(0.05)


def copy_to_host(source: Path, target: Path, host: str) -> None:
    """The same events as another recording, of a machine whose clock happens to show the same times."""
    data = source.read_bytes()
    recording = zlib.crc32(str(target).encode()) + 1
    chunks, at = b"", FILE_HEADER_SIZE
    while at < len(data):
        header = bytearray(data[at:at + CHUNK_HEADER_SIZE])
        kind, size = struct.unpack_from("<II", header, 4)
        payload = data[at + CHUNK_HEADER_SIZE:at + CHUNK_HEADER_SIZE + size]
        at += CHUNK_HEADER_SIZE + size
        for strings in [["process", "1", "server", host, "linux"], ["boot", host]] if kind == ABOUT else []:
            payload += bytes([len(strings)]) + b"".join(bytes([len(text)]) + text.encode() for text in strings)
        struct.pack_into("<IIQ", header, 8, len(payload), zlib.crc32(payload), recording)
        struct.pack_into("<I", header, 52, zlib.crc32(header[:52]))
        chunks += header + payload
    start = data[:12] + struct.pack("<QQ", recording, FILE_HEADER_SIZE + len(chunks))
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(start + struct.pack("<I", zlib.crc32(start)) + chunks)


def record_fleet(folder: Path) -> list[Path]:
    """Servers of two builds on three hosts, of which web-2 has the worst hitch. Their log is `requests.csv`."""
    traces, log = [], ["trace_id,user"]
    for host, build, hitch_ms in ("web-1", "1.3", 300), ("web-2", "1.4", 600), ("web-3", "1.4", 0):
        log += record(folder / "made.tacho", "server", 200, hitch_ms, 100, TACHO_METADATA=f"build={build}").split()[1:]
        traces.append(folder / "traces" / host / "server.tacho")
        copy_to_host(folder / "made.tacho", traces[-1], host)
        (folder / "made.tacho").unlink()
    (folder / "requests.csv").write_text("\n".join(log) + "\n")
    return traces


def record_in_pieces(folder: Path) -> Path:
    """A game's rotated files and snapshots. Returns a trace, outside the folder, that has all of them merged."""
    with running(folder / "game.tacho", 400, 400, 1000, TACHO_MAX_SIZE="4M") as game:
        for number in range(2):
            time.sleep(0.1)
            run(TACHO, "snapshot", str(game.pid), "-o", folder / f"snapshot-{number}.tacho")
        assert game.wait() == 0
    assert len(list(folder.glob("game.*.tacho"))) >= 1, "nothing was rotated"
    merged = folder.with_suffix(".merged.tacho")
    run(TACHO, "merge", *folder.glob("*.tacho"), "-o", merged)
    return merged


def totals(*traces: Path, key: str = "scopes") -> dict[str, tuple[int, ...]]:
    """By label, the count and the times of each row in the reports of all these, one by one."""
    sums: dict[str, tuple[int, ...]] = {}
    for trace in traces:
        rows: list[Json] = ask("report", trace)[key]
        for row in rows:
            own = [row[figure] or 0 for figure in ("count", "total_ns", "self_ns", "running_ns", "blocked_ns")]
            sums[row["label"]] = tuple(map(sum, zip(own, sums.get(row["label"], [0] * len(own)))))
    return sums


def main(*cases: Callable[[Path], None]) -> None:
    (case,) = (each for each in cases if each.__name__ == sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        case(Path(folder))
