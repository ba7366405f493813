#!/usr/bin/python3
"""Runs a program of this folder and reads its trace: gpu_test.py CASE [PROGRAM]."""
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.script import ROOT, Json, ask, by_name, dump, run, skip

FOLDER = tempfile.TemporaryDirectory()
TRACE = Path(FOLDER.name, "t.tacho")
MOST_ERROR = 20_000


def program() -> str:
    if len(sys.argv) < 3:
        skip("the build lacks this API's headers")
    return sys.argv[2]


def untraced(*arguments: str) -> list[int]:
    """It also shows whether the machine has the driver."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("TACHO_")}
    done = subprocess.run([program(), *arguments], env=environment, stdout=subprocess.PIPE, check=False)
    if done.returncode == 77:
        skip("there is no driver (Debian: libegl-mesa0 libgl1-mesa-dri mesa-vulkan-drivers vulkan-validationlayers)")
    assert done.returncode == 0
    return [int(word) for word in done.stdout.split()]


class Recording:
    def __init__(self, *arguments: str, **settings: str):
        TRACE.unlink(missing_ok=True)
        self.what = arguments
        printed = run(program(), *arguments, status=0, TACHO_TRACE=str(TRACE), **settings)
        self.numbers = [int(word) for word in printed.split()]
        self.events = dump(TRACE)
        self.spans = [event | event["args"] for event in self.events if event["type"] == "span"]
        self.tracks = by_name(ask("report", TRACE)["tracks"])

    def expect(self, spans: dict[str, int], dropped: Json | None = None, track: str = "gpu") -> "Recording":
        found = Counter(span["name"] for span in self.spans if span["track"] == track)
        assert found == Counter(spans), (self.what, found)
        assert self.tracks[track]["dropped_by_reason"] == (dropped or {}), (self.what, self.tracks)
        return self

    def instants(self, name: str) -> list[Json]:
        return [event["args"] for event in self.events if event["type"] == "instant" and event["name"] == name]

    def errors(self) -> list[int]:
        """Of each begin and end, the smallest first."""
        ran = {true["id"]: (true["from"], true["to"]) for true in self.instants("ran")}
        true = [time for span in self.spans for time in ran[span["id"]]] if ran else [
            instant["ns"] for instant in self.instants("true time")]
        found = [span[key] for span in self.spans for key in ("begin", "end")]
        return sorted(abs(a - b) for a, b in zip(true, found, strict=True))

    def allowed_error(self) -> int:
        """On a busy machine, reading a real clock may take any time. The trace says how long it took."""
        return MOST_ERROR + int(self.tracks["gpu"]["clock_error_ns"])

    def check_nesting(self) -> None:
        """Each scene holds a heavy pass and then a light one, and follows its submission."""
        submitted = {event["args"]["id"]: event["ts"] for event in self.events if event["type"] == "queue_submit"}
        for scene, heavy, light in zip(*[iter(self.spans)] * 3):
            times = [scene["begin"], heavy["begin"], heavy["end"], light["begin"], light["end"], scene["end"]]
            assert times == sorted(times), (self.what, scene, heavy, light)
            assert submitted[scene["#submission"]] - 1_000_000 < scene["begin"] < scene["end"] < scene["ts"] + 1_000_000
        shortest = {name: min(span["end"] - span["begin"] for span in self.spans if span["name"] == name)
                    for name in ("heavy", "light")}
        assert shortest["heavy"] > shortest["light"], shortest


def scenes(count: int) -> dict[str, int]:
    return {"scene": count, "heavy": count, "light": count}


def drift() -> None:
    for scene, count in (("fast", 3600), ("slow", 3600), ("wrong_period", 3600), ("wraps_at_64", 3600),
                         ("wraps_often", 250)):
        recording = Recording(scene).expect({"pass": count})
        assert recording.errors()[-1] <= MOST_ERROR, (scene, recording.errors()[-1])
        assert not recording.tracks["gpu"]["estimated"]


def jump() -> None:
    assert Recording("jumps").expect({"pass": 39}, {"bad_times": 1}).errors()[-1] <= MOST_ERROR
    Recording("jumps_unseen").expect({"pass": 1}, {"bad_times": 2})


def uncalibrated() -> None:
    recording = Recording("uncalibrated").expect({"pass": 100})
    track = recording.tracks["gpu"]
    assert track["estimated"] and recording.errors()[-1] <= track["clock_error_ns"], track
    assert recording.errors()[100] < 500_000, "they are placed by their submissions, and not by their collection"
    assert "was not calibrated" in run(os.environ["TACHO"], "report", TRACE)
    replayed = Recording("replayed").expect({"pass": 150})
    assert abs(replayed.spans[-1]["end"] - replayed.instants("true time")[-1]["ns"]) < 1_000_000


def slots() -> None:
    Recording("full").expect({"pass": 1}, {"no_slot": 3, "no_times": 2, "bad_times": 1})
    recording = Recording("threads")
    assert len({span["#submission"] for span in recording.spans}) + recording.tracks["gpu"]["dropped"] == 8000
    assert set(recording.tracks["gpu"]["dropped_by_reason"]) <= {"no_slot"}


def arguments() -> None:
    untraced("arguments")
    spans = by_name(Recording("arguments", TACHO_CATEGORIES="-hidden").spans)
    assert set(spans) == {"dynamic", "long", "many", "scripted", "upload", "bare"}
    assert (spans["dynamic"]["key"], spans["dynamic"]["none"]) == ("dynamic", None)
    assert spans["long"]["text"].startswith("x" * 65_536) and not spans["long"]["text"].endswith("x")
    assert [spans["many"][key] for key in "abcdefghijklmnop"] == list(range(1, 17))
    assert [spans["scripted"][key] for key in ("key", "cat", "file", "line")] == ["dynamic", "lua", "fx.lua", 7]
    upload = spans["upload"]
    assert (upload["track"], upload["end"] - upload["begin"], upload["what"]) == ("dma", 500, "texture")


def opengl() -> None:
    assert untraced("plain") == [0, 0]
    assert Recording("plain", TACHO_PAUSED="1").numbers == [0, 0]
    for scene in ("plain", "query_buffer"):
        recording = Recording(scene).expect(scenes(10))
        recording.check_nesting()
        assert recording.numbers[1] == 0, "collect() waited"
    assert [span["frame"] for span in recording.spans if span["name"] == "scene"] == list(range(10))


def opengl_faults() -> None:
    untraced("plain")
    Recording("full").expect(scenes(2), {"no_slot": 24})
    Recording("no_timer").expect({}, {"no_times": 30})
    Recording("disjoint").expect(scenes(9), {"no_times": 3})
    Recording("lost").expect(scenes(4), {"no_times": 18})
    assert Recording("no_context").tracks["gpu"]["dropped"] >= 3
    recording = Recording("drift").expect(scenes(10) | {"probe": 10})
    error = recording.allowed_error()
    for true, probe in zip(recording.instants("around"), [span for span in recording.spans if span["name"] == "probe"]):
        assert true["from"] - error <= probe["begin"] <= probe["end"] <= true["to"] + error, (true, probe)


def vulkan() -> None:
    for reset in ("host", "commands"):
        assert untraced("plain", reset) == untraced("replay", reset) == [0]
        for scene in ("plain", "replay", "unwaited", "never_submitted", "uncalibrated"):
            recording = Recording(scene, reset).expect(scenes(20))
            recording.check_nesting()
            assert recording.tracks["gpu"]["estimated"] == (scene == "uncalibrated")
        Recording("threads", reset).expect(scenes(80))
        Recording("queues", reset).expect(scenes(20)).expect(scenes(20), track="copy")
    Recording("unprepared", "commands").expect(scenes(18), {"no_times": 6})


def vulkan_faults() -> None:
    untraced("plain", "host")
    assert Recording("no_timer", "host").expect({}, {"no_times": 60}).numbers == [0]
    Recording("lost", "host").expect(scenes(9), {"no_times": 33})
    recording = Recording("drift", "host").expect(scenes(20))
    assert recording.errors()[-1] <= recording.allowed_error()


def perfetto() -> None:
    untraced("plain", "host")
    if not shutil.which("micromamba"):
        skip("micromamba is missing, so there is no Perfetto")
    Recording("plain", "host")
    exported = TRACE.with_suffix(".pftrace")
    run(os.environ["TACHO"], "export", TRACE, "--format", "perfetto", "-o", exported)

    def query(sql: str) -> list[str]:
        return run(ROOT / "tests/tools/perfetto-sql", exported, sql).replace("\t", ",").split()[1:]
    assert query("select name from stats where severity in ('error', 'data_loss') and value > 0") == []
    assert query("""select a.name, b.name, b.depth, track.name, count(*) from flow join slice a on a.id = slice_out
                    join slice b on b.id = slice_in join track on track.id = b.track_id group by 2 order by 2""") == [
        "render,heavy,1,gpu,20", "render,light,1,gpu,20", "render,scene,0,gpu,20"]


def tracy() -> None:
    for kind in ("opengl", "vulkan", "calibrated", "host"):
        untraced(kind)
        recording = Recording(kind).expect({"scene": 10, "heavy": 10, "own macro": 10}, track="graphics")
        assert recording.tracks["graphics"]["estimated"] == (kind == "vulkan")
        assert by_name(recording.spans)["own macro"]["file"] == "engine.cpp"


def cuda_stand_in() -> None:
    assert untraced("plain") == [0, 0]
    for scene in ("plain", "one_queue"):
        recording = Recording(scene).expect({"matmul": 20})
        assert recording.numbers[1] == 0 and recording.errors()[-1] <= recording.allowed_error(), scene
    Recording("capture").expect({"matmul": 19}, {"no_times": 1})
    Recording("fault").expect({"matmul": 9}, {"no_times": 11})


def cuda() -> None:
    untraced()
    Recording().expect({"matmul": 100})
    root = ask("explain", TRACE)["slowest"][0]["causes"][0]["root"]
    assert (root["scope"], root["kind"]) == ("matmul", "gpu"), root
    assert by_name(ask("report", TRACE)["frames"])["main"]["bound_by"]["gpu"] >= 90


if __name__ == "__main__":
    with FOLDER:
        globals()[sys.argv[1]]()
