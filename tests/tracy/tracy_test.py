#!/usr/bin/python3
"""Records a program of this folder and checks its trace: tracy_test.py CASE PROGRAM."""
import json
import os
import sys
import tempfile
from pathlib import Path

from tests.support.script import ROOT, Json, ask, by_name, dump, json_lines, run, skip

TRACE = Path("out.tacho")


def record(*arguments: str, **settings: str) -> list[Json]:
    run(sys.argv[2], *arguments, status=0, TACHO_TRACE=str(TRACE), **settings)
    return dump(TRACE)


def of_type(events: list[Json], kind: str) -> list[Json]:
    return [event for event in events if event["type"] == kind]


def outline(events: list[Json]) -> str:
    """Such as "+outer +inner -inner -outer"."""
    signs = {"begin": "+", "end": "-"}
    return " ".join(signs[event["type"]] + event["name"] for event in events
                    if event["type"] in signs and not event["name"].startswith("tacho:"))


def expect(found: object, wanted: object) -> None:
    assert found == wanted, f"\n{found}\nis not\n{wanted}"


def report(table: str) -> dict[str, Json]:
    return by_name(ask("report", TRACE)[table])


def exported() -> list[Json]:
    run(os.environ["TACHO"], "export", TRACE, "--format", "chrome", "-o", "out.json")
    events: list[Json] = json.loads(Path("out.json").read_text())["traceEvents"]
    return events


def zones() -> None:
    run(sys.argv[2], "zones")
    expect(os.listdir(), [])
    events = record("zones")
    expect(outline(events), "+Physics::update -Physics::update +outer +inner -inner +job 0 +asset 0 -asset 0 -job 0 "
                            "+job 1 +asset 1 -asset 1 -job 1 +wrapped -wrapped +tick -tick -outer")
    begins, ends = by_name(of_type(events, "begin")), by_name(of_type(events, "end"))
    expect(ends["outer"]["args"], {"text": "first", "text2": "second 2", "text3": "third".rjust(300)})
    expect(ends["inner"]["args"], {"value": 0, "value2": 1})
    expect([(Path(begins[name]["file"]).name, begins[name]["function"]) for name in ("outer", "wrapped", "tick")],
           [("macros.cpp", "zones"), ("engine.cpp", "zones"), ("script.js", "tick")])
    expect(begins["tick"]["line"], 9)
    assert "game" in by_name(of_type(events, "thread_name"))


def values() -> None:
    expect([end["args"] for end in of_type(record("values"), "end") if end["name"] == "values"],
           [{"value": zone, "value2": 2**64 - 1 - zone, "value3": 7} for zone in range(3)])


def marks() -> None:
    events = record("marks")
    expect({name: row["count"] for name, row in report("frames").items()}, {"audio": 3, "physics": 2, "frame": 2})
    expect({name: (last.get("unit"), last["value"]) for name, last in by_name(of_type(events, "counter")).items()},
           {"memory": ("B", 2048), "load": ("%", 0.5), "plain": (None, 1.5)})
    expect([(event["name"], *event["args"].values()) for event in of_type(events, "instant")],
           [("message", "info", "sized"), ("message", "info", "literal"), ("message", "warning", "careful"),
            ("message", "fatal", "bye"), ("message", "info", "connected")])
    expect([event["args"] for event in of_type(events, "async_begin")], [{"text": "level 3", "category": 1}])
    expect(report("scopes")["section"]["count"], 1)
    expect({name: (pool["peak_bytes"], pool["live_bytes"]) for name, pool in report("pools").items()},
           {"heap": (120, 20), "arena": (11, 7)})
    expect(ask("info", TRACE)["metadata"],
           {"app_info": "build 7", "app_info2": "release", "section_category_1": "levels"})


def locks() -> None:
    events = record("locks")
    expect([event["name"] for event in of_type(events, "lock_wait")], ["std::mutex world"])
    first = of_type(events, "lock_acquired")[0]
    expect((first["name"], first["args"]), ("assets", {"shared": True}))
    cause = ask("explain", TRACE)["slowest"][0]["causes"][0]
    expect((cause["scope"], cause["kind"]), ("update", "lock"))
    expect([(holder["name"], holder["scope"]) for holder in cause["waited_for"]], [("std::mutex world", "save")])


def stacks() -> None:
    # Without the default sources, nothing else lists the modules.
    for sources in ("", "-STALLS"):
        events = [event for event in record("stacks", TACHO_COLLECT=sources)
                  if event["type"] in ("instant", "begin", "alloc")]
        expect([(event["stack"], after["name"]) for event, after in zip(events, events[1:]) if "stack" in event],
               [(["with_zone", "stacks"], "zone"), (["with_message", "stacks"], "message"),
                (["with_allocation"], "heap")])


def c_macros() -> None:
    events = record()
    expect(outline(events), "+outer +step -step +level 2 -level 2 -outer +job -job")
    begins, ends = by_name(of_type(events, "begin")), by_name(of_type(events, "end"))
    expect(ends["outer"]["args"], {"text": "one", "text2": "two", "value": 42})
    expect(ends["level 2"]["args"], {"text": "own"})
    expect(ends["job"]["tid"], by_name(of_type(events, "thread_name"))["worker"]["tid"])
    assert begins["job"]["tid"] != ends["job"]["tid"]
    expect([event["name"] for event in of_type(events, "fiber_enter")], ["loader", "other", "loader"])
    expect([(event["type"][5:], event["name"]) for event in events if event["type"].startswith("lock_")],
           [("wait", "queue"), ("gave_up", "queue"), ("wait", "queue"), ("acquired", "queue"), ("released", "queue"),
            ("acquired", "use_locks"), ("released", "use_locks")])
    expect([(event["value"], event["unit"]) for event in of_type(events, "counter")], [(-3, "W")])
    expect(report("pools")["names"]["frees"], 1)


def bindings() -> None:
    run(sys.argv[2])
    events = record()
    expect(outline(events), "+first -first +run -run +Tick -Tick" + " +many -many" * 80)
    begins = of_type(events, "begin")
    expect([(event["file"], event["line"]) for event in begins[:3]], [("main.rs", 10), ("main.rs", 10), ("a.cs", 20)])
    assert "file" not in [event for event in begins if event["name"] == "many"][-1], "the table never filled"
    expect({name: pool["live_bytes"] for name, pool in report("pools").items()}, {"pool": 16})
    spans = {event["name"]: event["args"] for event in of_type(events, "span")}
    start = spans["pass"]["begin"]
    expect({name: (span["track"], span["begin"] - start, span["end"] - start) for name, span in spans.items()},
           {"pass": ("graphics", 0, 750), "draw": ("graphics", 250, 500)})
    assert of_type(events, "free")[0]["ts"] - 1_000_000 < start < of_type(events, "span")[0]["ts"] + 1_000_000


def lua() -> None:
    if len(sys.argv) < 3:
        skip("Lua is missing (Debian and Ubuntu: liblua5.4-dev)")
    events = record()
    assert outline(events).startswith("+think +PATH -PATH -think +"), outline(events)
    begins, ends = by_name(of_type(events, "begin")), by_name(of_type(events, "end"))
    expect((begins["think"]["file"], begins["think"]["line"], ends["think"]["args"]), ("ai.lua", 2, {"text": 'a) "('}))
    expect(ends["PATH"]["args"], {"lua_stack": "think (ai.lua:4)\nai.lua:0 (ai.lua:10)"})
    expect({name: begins[name]["depth"] for name in ("pcall", "error", "tail", "last")},
           {"pcall": 1, "error": 3, "tail": 1, "last": 1})
    expect(len(of_type(events, "begin")), len(of_type(events, "end")))


def rename() -> None:
    events = record("rename", TACHO_CATEGORIES="-hidden")
    ended = ["child", "early renamed", "late renamed", "parked renamed", "scheduler", "outer"]
    expect([event["name"] for event in of_type(events, "end") if not event["name"].startswith("tacho:")], ended)
    assert outline(events).startswith("+outer +early renamed +child"), outline(events)
    expect({name: row["count"] for name, row in report("scopes").items() if not name.startswith("tacho:")},
           dict.fromkeys(ended, 1))
    independent = json_lines(run("/usr/bin/python3", ROOT / "examples/read_trace.py", TRACE))
    expect([event["name"] for event in of_type(independent, "end") if not event["name"].startswith("tacho:")], ended)


def frame_end() -> None:
    events = record("long gap", TACHO_TRIGGER="audio>500ms")
    expect(os.listdir(), [TRACE.name])
    begins, ends = of_type(events, "frame"), of_type(events, "frame_end")[1:]
    row = report("frames")["audio"]
    expect((row["count"], row["total_ns"]), (2, sum(end["ts"] - begin["ts"] for begin, end in zip(begins, ends))))
    expect([event["ph"] for event in exported() if event["name"] == "audio"], ["b", "e", "b", "e"])
    os.remove("out.json")
    record("long frames", TACHO_TRIGGER="audio>20ms")
    assert len(os.listdir()) > 1, "a slow frame must still fire the trigger"


def others() -> None:
    message, stack = of_type(record("others"), "instant")
    expect((message["name"], message["args"]), ("message", {"severity": "warning", "text": "disk is slow", "disk": 2}))
    expect(stack["stack"][0], "with_stack")
    assert "main" in stack["stack"], stack
    expect({name: pool["live_bytes"] for name, pool in report("pools").items()}, {"arena": 0, "heap": 5})
    events = exported()
    assert by_name(events)["call stack"]["args"]["stack"].startswith("with_stack\n")
    expect([[*event["args"].values()] for event in events if event["name"].startswith("Pool arena")], [[10], [0]])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        globals()[sys.argv[1]]()
