#!/usr/bin/python3
"""Prints a trace's events as JSON Lines, with the field names of `tacho dump`.

    read_trace.py FILE

It follows docs/format.md and shares no code with Tacho. To stay short, it holds the whole trace in memory and stops at
the first damage. It needs the zstandard package (Debian and Ubuntu: python3-zstandard).
"""
import bisect
import json
import math
import struct
import sys
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import zstandard

T = TypeVar("T")
Event = dict[str, Any]

FILE_HEADER = struct.Struct("<8sIQQI")
CHUNK_HEADER = struct.Struct("<4sIIIQQqqII")
ABOUT, EVENTS = 1, 2
OPENS_SCOPE, OWN_NAME, ABOUT_THREAD = 1, 2, 4
COLLECTOR = 1
CARRIED = 4
SIGNED, FLOAT, ID, BOOLEAN, BINARY, POINTER = 4, 5, 6, 8, 10, 12
FLAT_TYPES = {"counter", "lost", "switches_known", "late_switches_known", "switch_in", "switch_out", "thread_times",
              "stall", "stall_end"}
ID_TYPES = ("async_", "flow_", "lock_", "fiber_enter", "fiber_leave", "alloc", "free")


class Cursor:
    """The encodings of the page's "Notation"."""

    def __init__(self, data: bytes, at: int = 0) -> None:
        self.data, self.at = data, at

    def more(self) -> bool:
        return self.at < len(self.data)

    def take(self, size: int) -> bytes:
        self.at += size
        if self.at > len(self.data):
            raise ValueError("the data ends too soon")
        return self.data[self.at - size:self.at]

    def u8(self) -> int:
        return self.take(1)[0]

    def varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.u8()
            value |= (byte & 127) << shift
            if byte < 128:
                return value
        raise ValueError("a varint is too long")

    def zigzag(self) -> int:
        value = self.varint()
        return (value >> 1) ^ -(value & 1)

    def string(self) -> bytes:
        return self.take(self.varint())

    def text(self) -> str:
        return self.string().decode(errors="replace")

    def entry(self) -> "Cursor":
        return Cursor(self.string())

    def list_of(self, read: Callable[[], T]) -> list[T]:
        return [read() for _ in range(self.varint())]


class Anchors:
    def __init__(self, directory: Cursor) -> None:
        self.ticks: list[int] = []
        self.times: list[int] = []
        tick = time = 0
        for _ in range(directory.varint()):
            tick += directory.zigzag()
            time += directory.zigzag()
            directory.zigzag()  # the time since 1970
            self.ticks.append(tick)
            self.times.append(time)

    def time(self, tick: int) -> int:
        a = bisect.bisect_right(self.ticks, tick) - 1
        if tick == self.ticks[a]:
            return self.times[a]
        rate = ((self.times[a + 1] - self.times[a]) << 48) // (self.ticks[a + 1] - self.ticks[a])
        return self.times[a] + ((tick - self.ticks[a]) * rate >> 48)


class Site:
    def __init__(self, entry: Cursor) -> None:
        self.flags = entry.varint()
        self.fields = [(kind, entry.text()) for kind in entry.list_of(entry.u8)]
        self.type, self.name, self.category, self.unit, self.file, self.function = (entry.text() for _ in range(6))
        self.line = entry.varint()

    def describe(self) -> Event:
        known = {"type": self.type, "name": self.name, "cat": self.category, "unit": self.unit}
        place = {"file": self.file, "line": self.line, "function": self.function} if self.file else {}
        return {key: value for key, value in known.items() if value} | place


class OpenScope(NamedTuple):
    position: int  # of its begin event in the stream
    begin: Event


class Segment:
    def __init__(self, entry: Cursor, sites: list[Site]) -> None:
        self.stream, self.flags, self.tid = entry.varint(), entry.varint(), entry.varint()
        self.os_name, self.given_name = entry.text(), entry.text()
        self.first, self.count, self.start, self.tick, self.step = (entry.varint() for _ in range(5))
        self.offsets = entry.list_of(entry.varint)
        self.depth = entry.varint()

        def open_scope() -> OpenScope:
            site, position, time, name = sites[entry.varint()], entry.varint(), entry.varint(), entry.text()
            return OpenScope(position, site.describe() | {"ts": time, "name": name or site.name})

        self.open = entry.list_of(open_scope)


def json_number(value: float, single: bool) -> float | str:
    if not math.isfinite(value):
        return json.dumps(value)
    if not single:
        return value
    shorter = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    return next(text for text in shorter if struct.unpack("f", struct.pack("f", text))[0] == value)


class Values:
    """One segment's part of the values and text columns."""

    def __init__(self, values: Cursor, text: Cursor) -> None:
        self.values, self.text = values, text
        self.predictions = [0] * 256

    def raw(self) -> tuple[bytes | None, bool]:
        """The bytes, or None for a null pointer, and whether they were cut."""
        word = self.values.varint()
        data = self.text.take(word >> 2)
        return None if word & 2 else data, bool(word & 1)

    def name(self) -> tuple[str, bool]:
        data, cut = self.raw()
        return (data or b"").decode(errors="replace"), cut

    def value(self, kind: int, slot: int | None = None) -> object:
        if kind & 3 == 1:
            return json_number(struct.unpack("<d", self.values.take(8))[0], kind == FLOAT)
        if kind & 3 == 2:
            data, cut = self.raw()
            if data is None:
                return None
            if kind == BINARY:
                return data.hex()
            return "0x" + data[::-1].hex() if kind == ID else data.decode(errors="replace") + "...[cut]" * cut
        word = (self.values.zigzag() + (0 if slot is None else self.predictions[slot])) % 2**64
        if slot is not None:
            self.predictions[slot] = word
        return {SIGNED: word - (word >> 63 << 64), BOOLEAN: word != 0, POINTER: hex(word)}.get(kind, word)

    def fields(self, number: int, site: Site) -> Event:
        fields: Event = {}
        for f, (kind, key) in enumerate(site.fields):
            if kind & 3 != 3:
                fields[key] = self.value(kind, (8 * number + f) % 256)
                continue
            for _ in range(self.values.varint()):
                key, _ = self.name()
                fields[key] = self.value(self.values.u8())
        return fields


class Chunk:
    def __init__(self, payload: Cursor) -> None:
        def column() -> bytes:
            size, frame = payload.varint(), payload.string()
            return bytes(zstandard.ZstdDecompressor().decompress(frame, max_output_size=size)) if frame else b""

        self.columns = payload.list_of(column)
        directory = Cursor(self.columns[0])
        self.anchors = Anchors(directory)
        self.sites = directory.list_of(lambda: Site(directory.entry()))
        self.segments = directory.list_of(lambda: Segment(directory.entry(), self.sites))

    def events(self, segment: Segment) -> Iterator[tuple[Event, bool]]:
        """Each event, and whether it opens a scope."""
        cursors = [Cursor(column, at) for column, at in zip(self.columns[1:9], segment.offsets)]
        codes, gap_low, gap_high, leaf_low, leaf_high, extra = cursors[:6]
        values = Values(*cursors[6:])
        tick, opened = segment.tick, False
        for _ in range(segment.count):
            code = codes.u8()
            number = extra.varint() if code == 255 else code - 1
            low, high = (leaf_low.u8(), leaf_high.u8()) if code == 0 and opened else (gap_low.u8(), gap_high.u8())
            tick += extra.varint() if high == 255 else (256 * high + low) * segment.step
            time = max(segment.start, tick if segment.flags & COLLECTOR else self.anchors.time(tick))
            event: Event = {"type": "end", "ts": time} | ({"tid": segment.tid} if segment.tid else {})
            opened = code != 0 and bool(self.sites[number].flags & OPENS_SCOPE)
            if code != 0:
                event |= self.details(number, values) | ({"restored": True} if segment.flags & CARRIED else {})
            yield event, opened

    def details(self, number: int, values: Values) -> Event:
        site = self.sites[number]
        event = site.describe()
        if site.flags & OWN_NAME:
            event["name"], cut = values.name()
            if cut:
                event["name_cut"] = True
        fields = values.fields(number, site)
        if site.flags & ABOUT_THREAD:
            event["tid"] = fields.pop(site.fields[0][1])
        if site.type.startswith(ID_TYPES) and site.type != "free_all":
            value = fields.pop(next(iter(fields)))
            event["id"] = hex(value % 2**64) if isinstance(value, int) else value
        if site.type == "async_scope":
            event["type"] = "begin"
        return event | (fields if site.type in FLAT_TYPES else {"args": fields})


@dataclass
class Stream:
    """Makes scopes nest, also after a part of the stream that the file does not hold."""

    depth: int = 0
    position: int = 0

    def restore(self, segment: Segment) -> Iterator[Event]:
        nameless = [OpenScope(-1, {"ts": segment.start, "name": ""})] * (segment.depth - len(segment.open))
        kept = sum(0 <= scope.position < self.position for scope in segment.open)
        for _ in range(kept, self.depth):
            yield {"type": "end_lost", "ts": segment.start, "tid": segment.tid}
        for scope in segment.open[kept:] + nameless:
            yield scope.begin | {"tid": segment.tid, "type": "begin", "restored": True, "args": {}}
        self.depth, self.position = segment.depth, segment.first

    def follow(self, chunk: Chunk, segment: Segment) -> Iterator[Event]:
        if segment.first != self.position:
            yield from self.restore(segment)
        for event, opens in chunk.events(segment):
            self.depth += opens - (event["type"] == "end")
            self.position += 1
            yield event


@dataclass
class FiberScope:
    begin: Event | None  # None if it was not recorded
    turn: int
    level: int  # 0 if the trace does not give it
    is_block: bool


class Scopes:
    """Gives one recording's ends their names and durations. It expects each fiber's leave to have its enter."""

    def __init__(self) -> None:
        self.parked: dict[str, tuple[int, list[FiberScope]]] = {}  # with the fiber's breaks
        self.brought: dict[int, list[FiberScope]] = {}  # by tid, as are the next three
        self.entered: dict[int, Event] = {}
        self.open: dict[int, list[Event]] = defaultdict(list)
        self.silent: dict[int, int] = defaultdict(int)

    def switch(self, event: Event, fields: Event) -> Event:
        tid, scopes = event["tid"], self.open[event["tid"]]
        if event["type"] == "fiber_enter":
            breaks, listed = self.parked.pop(event["id"], (0, []))
            listed = self.brought[tid] = listed if breaks == fields["breaks"] else []
            self.entered[tid] = fields
            scopes += [scope.begin for scope in listed if scope.begin]
        else:
            own: list[Event | None] = []
            left, hidden = fields["scopes"], fields["hidden"]
            while left or hidden:
                own.insert(0, None if hidden & 1 else scopes.pop())
                left, hidden = left - (not hidden & 1), hidden >> 1
            listed = self.brought.pop(tid)
            del scopes[len(scopes) - sum(bool(scope.begin) for scope in listed):]
            turn, first = self.entered[tid].get("turn", 0), self.entered[tid].get("level", 0)
            for place, begin in enumerate(own):
                is_block = bool(fields.get("blocks", 0) >> place & 1)
                listed.append(FiberScope(begin, turn, first and first + place, is_block))
            self.parked[event["id"]] = fields["breaks"], listed
            self.silent[tid] = fields["scopes"]
        kept = {key: event[key] for key in ("type", "ts", "tid", "id", "restored") if key in event}
        return kept | {"scopes": sum(bool(scope.begin) for scope in listed)}

    def close(self, event: Event, kind: str) -> Event:
        scopes = self.open[event["tid"]]
        begin = scopes.pop()
        end = {"type": kind, "ts": event["ts"], "tid": event["tid"], "depth": len(scopes)}
        identity = {key: begin[key] for key in ("name", "cat") if key in begin}
        return end | identity | {"dur": event["ts"] - begin["ts"] if kind == "end" else None}

    def end_brought(self, event: Event, turn: int, level: int) -> Iterator[Event]:
        listed = self.brought[event["tid"]]
        if level:
            found = [at for at, scope in enumerate(listed) if (scope.turn, scope.level) == (turn, level)]
        else:
            found = [len(listed) - 1] if listed and not listed[-1].is_block else []
        while found and len(listed) > found[-1]:
            if listed.pop().begin:
                yield self.close(event, "end" if len(listed) == found[-1] else "end_lost")

    def follow(self, event: Event) -> Iterator[Event]:
        kind, tid = event["type"], event.get("tid", 0)
        if kind in ("fiber_enter", "fiber_leave"):
            yield self.switch(event, event["args"])
        elif kind == "fiber_end":
            yield from self.end_brought(event, event["args"].get("turn", 0), event["args"].get("level", 0))
        elif kind == "begin":
            event["depth"] = len(self.open[tid])
            self.open[tid].append(event)
            yield event
        elif kind == "rename" and self.open[tid] and "id" not in self.open[tid][-1]:
            self.open[tid][-1]["name"] = event["name"]
            yield event
        elif kind == "end" and self.silent[tid]:
            self.silent[tid] -= 1
        elif kind == "skipped_end":
            self.silent[tid] += 1
            yield self.close(event, "end_lost")
        elif kind in ("end", "end_lost"):
            yield self.close(event, kind)
        elif kind != "unmatched_end":
            yield event


def read_chunks(data: bytes) -> Iterator[tuple[int, int, Cursor]]:
    """Each chunk's kind, recording id and payload."""
    file = Cursor(data)
    header = file.take(FILE_HEADER.size)
    signature, version, _, length, crc = FILE_HEADER.unpack(header)
    if signature != b"\x89TACHO\r\n" or version != 1 or crc != zlib.crc32(header[:-4]):
        raise ValueError("this is not a trace of version 1")
    if len(data) < length:
        raise ValueError("the file has been cut")
    while file.more():
        header = file.take(CHUNK_HEADER.size)
        signature, kind, size, payload_crc, recording, *_, crc = CHUNK_HEADER.unpack(header)
        payload = file.take(size)
        if signature != b"\xf7TCK" or crc != zlib.crc32(header[:-4]) or payload_crc != zlib.crc32(payload):
            raise ValueError("a chunk is damaged")
        yield kind, recording, Cursor(payload)


def read_about(payload: Cursor) -> dict[str, list[str]]:
    """The last record of each name."""
    records = {}
    while payload.more():
        name, *strings = payload.list_of(payload.text)
        records[name] = strings
    return records


def read_events(data: bytes) -> list[Event]:
    abouts: dict[int, dict[str, list[str]]] = {}
    streams: dict[tuple[int, int], Stream] = {}
    events: list[tuple[int, Event]] = []
    for kind, recording, payload in read_chunks(data):
        if kind == ABOUT:
            abouts[recording] = read_about(payload)
        elif kind == EVENTS:
            chunk = Chunk(payload)
            for segment in chunk.segments:
                stream = streams.setdefault((recording, segment.stream), Stream())
                events += [(recording, event) for event in stream.follow(chunk, segment)]
    for recording, about in abouts.items():
        if "crash" in about:
            signal, code, _, tid, time = about["crash"][:5]
            crash = {"type": "crash", "ts": int(time), "tid": int(tid), "signal": int(signal), "code": int(code)}
            events.append((recording, crash))
    # The sort is stable, so ties keep the file's order.
    events.sort(key=lambda item: int(item[1]["ts"]))
    scopes = {recording: Scopes() for recording in abouts}
    joined = [(recording, event) for recording, stored in events for event in scopes[recording].follow(stored)]
    return [event | {"pid": int(abouts[recording]["process"][0])} for recording, event in joined]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: read_trace.py FILE")
    try:
        events = read_events(Path(sys.argv[1]).read_bytes())
    except (OSError, ValueError, zstandard.ZstdError) as error:
        sys.exit(f"{sys.argv[1]}: {error}")
    for event in events:
        print(json.dumps(event))


if __name__ == "__main__":
    main()
