#!/usr/bin/python3
"""How fake tools and the traced program live and die together."""
import os
import re
import signal
from pathlib import Path

from tests.pcm.bed import FOR_EVER, ONE_ROW, Bed, Host, eventually, main
from tests.support.script import ask

WRITERS = ("thread", "none")
TIDY = f"trap 'echo bye; echo bye >&2; echo yes >memory.tidied; exit' TERM; {ONE_ROW}; {FOR_EVER}"
STUBBORN = f"trap '' TERM; sleep 1000 & echo $! >>memory.pid; {ONE_ROW}; {FOR_EVER}"


def status_of(pid: int | str, key: str) -> str:
    try:
        return str(re.findall(rf"^{key}:\s*(\S+)", Path(f"/proc/{pid}/status").read_text(), re.M)[0])
    except OSError:
        return ""


def are_gone(pids: list[str]) -> bool:
    return all(status_of(pid, "State") in ("", "Z") for pid in pids)


def running(bed: Bed, script: str, first: str = "tick", **settings: str) -> tuple[Host, list[str]]:
    """With the pids of the supervisor and of all that the tool has started."""
    bed.fake("memory", script)
    host = bed.start("pcm:memory", **settings)
    host.do(first)
    host.until(lambda: host.source("memory")["available"])
    pids = bed.left("memory.pid").split()
    return host, [status_of(pids[0], "PPid"), *pids]


def failures(bed: Bed) -> None:
    denied = "Access has denied (no MSR or PCI CFG space access)."
    for script, reason, values in (
            (f"printf 'Banner\\n{denied}\\nCleaning up\\n Zeroed registers\\n' >&2; exit 1",
             f"ended with status 1 and no reading: {denied}", 0),
            (f"printf 'Error: unsupported \\033processor\\n{denied}' >&2; exit 1",
             "ended with status 1 and no reading: Error: unsupported  processor", 0),
            ("echo 'Reset? (y/n)' >&2; read -r answer; exit 2", "ended with status 2 and no reading: Reset? (y/n)", 0),
            ("echo hello", "ended with status 0 and no reading", 0),
            (f"echo Banner >&2; {ONE_ROW}; printf 2020-01-01,00:00:01.000,1; kill -9 $$",
             "was killed by signal 9 after 1 reading", 1)):
        bed.fake("memory", script)
        host = bed.start("pcm:memory")
        host.until(lambda: host.source("memory").get("reason") == f"pcm-memory {reason}")
        host.end()
        assert len(host.events()) == values and not host.source("memory")["available"]

    bed.fake("memory", "").write_text("not a program")
    host = bed.start("pcm:memory")
    host.until(lambda: host.source("memory")["reason"].endswith("cannot execute it: Exec format error"))
    host.end()

    assert re.fullmatch(r"pcm gave no reading in the \d+ ms for which it ran",
                        bed.replay("system", "").source("system")["reason"])

    # An old version, which knows no -f and keeps its rows until it ends.
    bed.fake("memory", f"""[[ $* == *-f* ]] && {{ echo 'WARNING: unknown command-line option: "-f".' >&2; exit 1; }}
                           {ONE_ROW}""")
    host = bed.start("pcm:memory")
    host.until(lambda: any("before the recording did" in note for note in ask("info", host.trace)["notes"]))
    host.end()
    assert host.source("memory")["available"] and host.values() == {"System/Read": [5]}

    # From Alder Lake on, as in PCM::program(). A user who wants to keep the watchdog gets the refusal.
    refusal = "PCM ERROR: Unsupported mode. NMI watchdog is enabled and Linux perf_event driver is not used"
    script = f"[[ $PCM_KEEP_NMI_WATCHDOG == 1 ]] && {{ echo '{refusal}' >&2; exit 1; }}; {ONE_ROW}; {FOR_EVER}"
    host, _ = running(bed, script)
    host.end()
    assert any("turns off the NMI watchdog" in note for note in ask("info", host.trace)["notes"])
    host = bed.start("pcm:memory", PCM_KEEP_NMI_WATCHDOG="1")
    host.until(lambda: host.source("memory")["reason"].endswith(refusal))
    host.end()


def lifetime(bed: Bed) -> None:
    for writer in WRITERS:
        for ending in ("end", "stop", "crash", "exec", "kill", "fork", *(["drop"] if os.geteuid() == 0 else [])):
            host, pids = running(bed, TIDY, TACHO_WRITER=writer)
            sleeper = host.do("fork") if ending == "fork" else 0
            if ending in ("kill", "fork"):
                host.process.kill()
            elif ending == "end":
                host.end()
            else:
                host.send(ending + "\nstop" * (ending == "drop"))
            try:
                eventually(lambda: are_gone(pids))
            finally:
                if sleeper:
                    os.kill(sleeper, signal.SIGKILL)
            assert bed.left("memory.tidied"), (writer, ending)

    host, pids = running(bed, STUBBORN)
    host.process.kill()
    eventually(lambda: are_gone(pids))

    host, pids = running(bed, TIDY)
    os.kill(int(pids[0]), signal.SIGKILL)
    eventually(lambda: are_gone(pids))
    host.until(lambda: "killed by signal 9" in host.source("memory").get("reason", ""))

    # It does outlive the thread that started it.
    host, pids = running(bed, f"sleep 0.5; {TIDY}", "tick_in_thread", TACHO_WRITER="none")
    assert not bed.left("memory.tidied")
    host.end()
    eventually(lambda: are_gone(pids))


def isolation(bed: Bed) -> None:
    for writer in WRITERS:
        bed.fake("memory", f"env >memory.variables; ls -l /proc/$$/fd >memory.files; {ONE_ROW}; {FOR_EVER}")
        host = bed.start("pcm:memory", TACHO_WRITER=writer, PCM_NO_PERF="1")
        host.do("grow")
        first = host.do("open")
        host.until(lambda: host.source("memory")["available"])
        assert host.do("open") == first + 1 and host.do("wait") == 0

        variables = bed.left("memory.variables").splitlines()
        assert {"PCM_NO_PERF=1", "PCM_KEEP_NMI_WATCHDOG=1"} <= set(variables)
        assert not any(variable.startswith("TACHO_") for variable in variables)
        assert not re.search(r"/dev/zero|\.tacho", bed.left("memory.files"))
        tool = bed.left("memory.pid")
        supervisor = status_of(tool, "PPid")
        assert len(os.listdir(f"/proc/{supervisor}/fd")) <= 5
        eventually(lambda: int(status_of(supervisor, "VmRSS")) < 64 << 10)

        os.kill(int(tool), signal.SIGKILL)
        eventually(lambda: are_gone([supervisor]))
        assert host.do("wait") == 0
        host.until(lambda: not host.source("memory")["available"])
        assert status_of(supervisor, "State") == "" and host.do("signals") == 0
        host.end()

        host, pids = running(bed, TIDY, TACHO_WRITER=writer)
        host.do("stop")
        assert host.do("signals") == 0
        host.end()

        host, pids = running(bed, TIDY, TACHO_WRITER=writer)
        assert host.do("reuse") == 0 and are_gone(pids)


def sharing(bed: Bed) -> None:
    core, uncore = "pcm:raw:core/config=0x3c,name=a/", "pcm:raw:imc/config=0x304,name=b/"
    for collect, run, refused in (
            ("count:cycles,pcm:system,pcm:memory,pcm:raw", ("memory", "raw"), "system"),
            (f"sample:cache-misses@1000,{core}", (), "raw"),
            ("count:cycles,pcm:raw:INST_RETIRED.ANY", (), "raw"),
            (f"count:cycles,{uncore}", ("raw",), ""),
            (f"count:page-faults,pcm:system,{core}", ("system",), "raw"),
            (f"pcm:memory,{uncore}", ("memory",), "raw")):
        for tool in ("memory", "system", "raw"):
            bed.fake(tool, f"{ONE_ROW}; {FOR_EVER}")
        host = bed.start(collect)
        host.until(lambda: all(host.source(tool)["available"] for tool in run))
        host.end()
        assert {path.stem for path in bed.folder.glob("*.pid")} == set(run), collect
        assert not refused or "would reprogram" in host.source(refused)["reason"]

    first, _ = running(bed, TIDY)
    second = bed.start("pcm:memory")
    second.until(lambda: "another traced process" in second.source("memory")["reason"])
    first.end()
    second.until(lambda: second.source("memory")["available"])
    second.end()


if __name__ == "__main__":
    main(failures, lifetime, isolation, sharing)
