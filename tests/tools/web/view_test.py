#!/usr/bin/python3
"""Tests of `tacho view`: view_test.py CASE SCENARIOS."""
import functools
import http.client
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from typing import Any

from tests.support.script import ROOT, Json, ask, by_name, dump, run, skip
from tests.tools.web.browser import PATIENCE, Refuser, chromium, main, record, serving, tacho, wait_for

DEFAULT_PORT = 9001
UI = "https://ui.example.test"  # only ever compared, never visited


@dataclass
class View:
    process: "subprocess.Popen[str]"
    address: str

    @property
    def port(self) -> int:
        return int(re.findall(r"http://127\.0\.0\.1:(\d+)/[0-9a-f]{32}/", self.address)[0])

    @property
    def folder(self) -> str:
        return str(re.findall(r"/[0-9a-f]{32}/", self.address)[0])

    def ask(self, path: str, method: str = "GET", **headers: str) -> tuple[int, dict[str, str], bytes]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(method, path, headers=headers)
        with connection.getresponse() as response:
            return response.status, dict(response.headers), response.read()

    def offer(self) -> Json:
        """What the page is told of the trace and the UI."""
        return dict(json.loads(re.findall(r'application/json">(.*?)</script>', self.ask(self.folder)[2].decode())[0]))

    def says(self, words: str) -> str:
        """Waits for a line with these words on standard error."""
        assert self.process.stderr
        return str(next(line for line in self.process.stderr if words in line))

    def ends(self, status: int = 0) -> str:
        remarks = self.process.communicate(timeout=PATIENCE)[1]
        assert self.process.returncode == status, remarks
        return remarks


@contextmanager
def view(*arguments: str | Path, browser: str | None = None) -> Iterator[View]:
    command = [os.environ["TACHO"], "view", *arguments, *(["--no-open"] if browser is None else [])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          env=os.environ | {"BROWSER": browser or "false"}) as process:
        try:
            assert process.stdout and process.stderr
            address = process.stdout.readline().strip()
            assert address, process.stderr.read()
            yield View(process, address)
        finally:
            process.kill()


def small_trace(folder: Path, name: str = "game.tacho") -> Path:
    """Its slices are just the program's: whether so short a wait becomes a stall depends on the machine's load."""
    return record(folder / name, "one_hitch", "30", "20", TACHO_COLLECT="-STALLS")


def need_default_port() -> None:
    try:
        socket.create_server(("127.0.0.1", DEFAULT_PORT)).close()
    except OSError:
        skip(f"another program has port {DEFAULT_PORT}")


def serves_once(folder: Path) -> None:
    trace = small_trace(folder)
    tacho("export", trace, "-f", "perfetto", "-o", folder / "expected")
    with view(trace, "--ui", UI, "--port", "0") as server, view(trace, "--port", "0") as other:
        assert server.folder != other.folder
        listeners = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines()]
        assert {each for each in listeners if each.endswith(f":{server.port:04X}")} == {f"0100007F:{server.port:04X}"}

        path = server.folder + "game.pftrace"
        for wrong in ("/", "/game.pftrace", other.folder + "game.pftrace", server.folder + "game.tacho",
                      server.folder + "../game.tacho", path + "/", str(trace)):
            assert server.ask(wrong)[0] == 404, wrong
        assert server.ask("/status", "POST", Origin=UI)[0] == 404  # the UI's search for a trace processor
        for host in (f"site.example.test:{server.port}", "localhost.example.test", "127.0.0.1.example.test:80"):
            assert server.ask(path, Host=host)[0] == 403
        for forwarded in ("localhost:8000", "127.0.0.1", "[::1]:8000"):
            assert server.ask(server.folder, Host=forwarded, Origin=f"http://{forwarded}")[0] == 200
        for origin in ("https://site.example.test", UI, f"http://127.0.0.1:{other.port}", "null"):
            status, headers, body = server.ask(path, Origin=origin)
            assert (status, body) == (403, b"") and "Access-Control-Allow-Origin" not in headers
        assert server.ask(path, "PUT")[0] == 405
        assert server.ask(path, Range="bytes=0-9")[0] == 416
        assert server.ask(path, Range="bytes=99999999-999999999")[0] == 416
        assert server.ask(path, "HEAD")[0] == 200
        assert server.ask(server.folder)[0] == 200

        status, headers, body = server.ask(path)
        assert status == 200 and "Access-Control-Allow-Origin" not in headers
        assert body == (folder / "expected").read_bytes()
        assert "refused https://site.example.test" in server.ends()


def outlasts_a_broken_download(folder: Path) -> None:
    trace = record(folder / "game.tacho", "one_hitch", "300000", "1")
    with view(trace, "--port", "0") as server:
        path = server.folder + "game.pftrace"
        with socket.create_connection(("127.0.0.1", server.port)) as client:
            client.sendall(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1:{server.port}\r\n\r\n".encode())
            assert client.recv(12) == b"HTTP/1.1 200"
        assert len(server.ask(path)[2]) > 30_000_000
        server.ends()


def refuses_other_users(folder: Path) -> None:
    if os.geteuid() != 0:
        skip("it takes root to be another user")
    with view(small_trace(folder), "--port", "0") as server:
        path = server.folder + "game.pftrace"
        os.seteuid(65534)  # a socket belongs to whoever makes it
        clients = [(socket.socket(), "127.0.0.1")]
        if Path("/proc/net/tcp6").exists():
            clients.append((socket.socket(socket.AF_INET6), "::ffff:127.0.0.1"))
        os.seteuid(0)
        for client, address in clients:
            with client:
                client.connect((address, server.port))
                client.sendall(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1:{server.port}\r\n\r\n".encode())
                assert client.recv(12) == b"HTTP/1.1 403"
        assert server.ask(path)[0] == 200
        assert "another user" in server.ends()


def starts_the_browser(folder: Path) -> None:
    trace = small_trace(folder, "a $(b); 'c'.tacho")
    browser = folder / "my browser"
    heard = folder / "arguments"
    browser.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" >{heard}.new && mv {heard}.new {heard}\n')
    browser.chmod(0o700)
    for setting, expected in ((f"{browser}", ["URL"]),
                              (f"'{browser}' --new-tab", ["--new-tab", "URL"]),
                              (f"{folder}/absent:'{browser}' --app=%s last", ["--app=URL", "last"])):
        with view(trace, "--ui", UI, "--port", "0", browser=setting) as server:
            wait_for(heard.exists)
            assert heard.read_text().replace(server.address, "URL").splitlines() == expected
            heard.unlink()

    for setting in (f"{folder}/absent", f"'{browser}'; true", f"$('{browser}')"):
        with view(trace, "--ui", UI, "--port", "0", browser=setting) as server:
            assert server.ask(server.folder + "a___b____c_.pftrace")[0] == 200
            assert "cannot run" in server.ends()
    assert not heard.exists()


def takes_addresses_as_typed(folder: Path) -> None:
    trace = small_trace(folder)
    for typed, page in ((None, "https://ui.perfetto.dev/"),
                        (" HTTPS://UI.Example.Test:443/#!/viewer ", "https://ui.example.test/"),
                        ("ui.example.test/V47/", "https://ui.example.test/V47/"),
                        ("localhost:10000", "http://localhost:10000/"),
                        ("http://[::1]:8/index.html?a=b", "http://[::1]:8/index.html?a=b")):
        with view(trace, *(["--ui", typed] if typed else [])) as server:
            offer = server.offer()
            assert (offer["ui"], offer["origin"]) == (page + "#!/?", "/".join(page.split("/")[:3]))


def says_what_it_waits_for(folder: Path) -> None:
    trace = small_trace(folder)
    remarks = tacho("view", trace, "--no-open", "--timeout", "50ms", status=2)
    assert remarks.count("no browser has opened") == 1 and "ssh -L" in remarks and "no browser took" in remarks
    with view(trace, "--ui", UI, "--timeout", "6s") as server:
        server.offer()
        server.says(f"is loading the Perfetto UI from {UI}")
        server.says(f"the Perfetto UI at {UI} has not loaded")


def names_each_mistake(folder: Path) -> None:
    trace = small_trace(folder)
    with serving(Refuser) as taken:
        for option, value in (("--ui", "file:///ui"), ("--ui", "javascript:alert(1)"), ("--ui", "http://a b"),
                              ("--ui", "http://a:70000"), ("--ui", ""), ("--ui", "a" * 100_000), ("--port", "70000"),
                              ("--port", str(taken)), ("--timeout", "soon"), ("--max-size", "big"), ("--from", "9min")):
            assert option in tacho("view", trace, "--no-open", option, value, status=2)
    assert "absent.tacho" in tacho("view", folder / "absent.tacho", "--no-open", status=2)

    trace.write_bytes(trace.read_bytes()[:-9] + b"x" * 9)
    for more in ("", "--to 10min"):
        with view(trace, "--port", "0", *more.split()) as server:
            assert server.ask(server.folder + "game.pftrace")[0] == 200
            assert "game.tacho is damaged" in server.ends(3)


def proposes_a_range(folder: Path) -> None:
    trace = record(folder / "my game.tacho", "one_hitch", "200000", "700")
    remarks = tacho("view", trace, "--no-open", "--max-size", "4M", status=2)
    assert "the worst frame, 'main'" in remarks
    command = shlex.split(remarks.split("try: ")[1])
    assert command[:3] == ["tacho", "view", str(trace)]

    tacho("cut", *command[2:], "-o", folder / "part.tacho")
    whole, part = (by_name(ask("report", each)["frames"])["main"] for each in (trace, folder / "part.tacho"))
    assert part["max_ns"] == whole["max_ns"] and 1000 < part["count"] < 20_000
    with view(*command[2:], "--port", "0", "--max-size", "4M") as server:
        assert 2**19 < len(server.ask(server.folder + "my_game.pftrace")[2]) < 2**21

    trace = record(folder / "server.tacho", "one_late_request")
    assert "the worst span, 'request'" in tacho("view", trace, "--max-size", "4k", "--no-open", status=2)


def exports_a_range(folder: Path) -> None:
    trace = small_trace(folder)
    os.environ["TMPDIR"] = str(folder)
    begin = next(event["ts"] for event in dump(trace) if event.get("name") == "load level")
    rows = run(os.environ["TACHO"], "export", trace, "-f", "csv", "-o", "-", "--from", str(begin + 1000))
    assert [rows.count(name) for name in ("session", "load level", "update")] == [1, 1, 10]
    assert "will not be overwritten" in tacho("export", trace, "-f", "csv", "-o", trace, "--to", "1s", status=2)
    assert list(folder.iterdir()) == [trace]


class UiFiles(SimpleHTTPRequestHandler, Refuser):
    def end_headers(self) -> None:
        # Chromium then keeps the UI away from 127.0.0.1, as it does ui.perfetto.dev.
        self.send_header("Content-Security-Policy", "treat-as-public-address")
        super().end_headers()


@contextmanager
def perfetto_ui() -> Iterator[int]:
    if not shutil.which("node") or not shutil.which("micromamba"):
        skip("node or micromamba is missing")
    files = run(ROOT / "tests/tools/perfetto-sql", "--ui-dir").strip()
    with serving(functools.partial(UiFiles, directory=files)) as port:
        yield port


def slices_in(browser: Any) -> dict[str, int]:
    """Asks the UI's own engine, once the timeline is drawn."""
    wait_for(lambda: browser.execute_script("return document.querySelector('.track-shell, .track-group-panel')"))
    return dict(browser.execute_script("""
        const engine = [...globals.engines.values()][0];
        return engine.query('select name, count(*) as n from slice group by name').then((result) => {
          const rows = [];
          for (const row = result.iter({ name: 'str', n: 0 }); row.valid(); row.next()) rows.push([row.name, row.n]);
          return rows;
        });"""))


def opens_in_perfetto(folder: Path) -> None:
    need_default_port()
    with perfetto_ui() as ui, view(small_trace(folder), "--ui", f"127.0.0.1:{ui}") as server, \
            chromium(ui, server.port) as browser:
        assert server.address == f"http://127.0.0.1:{DEFAULT_PORT}{server.folder}"
        browser.get(server.address)
        assert "refused" not in server.ends()
        browser.switch_to.frame(0)
        assert slices_in(browser) == {"session": 1, "main": 31, "update": 30, "load level": 1}


def opens_a_range_from_another_port(folder: Path) -> None:
    need_default_port()
    trace = small_trace(folder, "<b>game.tacho")
    start = next(event["ts"] for event in dump(trace) if event.get("name") == "load level") + 1000
    with perfetto_ui() as ui, serving(Refuser, DEFAULT_PORT), \
            view(trace, "--ui", f"127.0.0.1:{ui}", "--from", str(start)) as server, \
            chromium(ui, server.port) as browser:
        assert server.port != DEFAULT_PORT
        browser.get(server.address)
        server.ends()
        assert browser.title == "<b>game · Tacho"
        browser.switch_to.frame(0)
        slices = slices_in(browser)
        assert [slices[name] for name in ("session", "load level", "update")] == [1, 1, 10]
        left_edge = "return String(globals.timeline.visibleWindow.start.toTime())"
        wait_for(lambda: browser.execute_script(left_edge) == str(start))


class UnframeableUi(Refuser):
    """Takes a trace as the Perfetto UI does, and puts the trace's size in its title."""

    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("X-Frame-Options", "DENY")
        self.end_headers()
        self.wfile.write(b"""<script>onmessage = ({ data, source }) => {
          if (data === 'PING') source.postMessage('PONG', '*'); else document.title = data.perfetto.buffer.byteLength;
        };</script>""")


def helps_when_the_ui_does_not_load(folder: Path) -> None:
    trace = small_trace(folder)
    tacho("export", trace, "-f", "perfetto", "-o", folder / "expected")
    expected = (folder / "expected").read_bytes()
    with serving(UnframeableUi) as ui, view(trace, "--ui", f"127.0.0.1:{ui}") as server, \
            chromium(ui, server.port) as browser:
        browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)})
        hurry = "{ const slow = setTimeout; window.setTimeout = (action, delay) => slow(action, delay / 100); }"
        browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": hurry})
        for _reload in range(2):
            browser.get(server.address)
            wait_for(lambda: f"127.0.0.1:{ui} has not loaded" in browser.find_element("id", "problem").text)

        browser.find_element("id", "save").click()
        server.ends()
        wait_for(lambda: (folder / "game.pftrace").exists() and (folder / "game.pftrace").read_bytes() == expected)

        page = browser.current_window_handle
        browser.find_element("id", "open").click()
        wait_for(lambda: not browser.find_element("id", "problem").is_displayed())
        browser.switch_to.window(next(handle for handle in browser.window_handles if handle != page))
        wait_for(lambda: browser.title == str(len(expected)))


if __name__ == "__main__":
    main(serves_once, outlasts_a_broken_download, refuses_other_users, starts_the_browser, takes_addresses_as_typed,
         names_each_mistake, proposes_a_range, exports_a_range, opens_in_perfetto, opens_a_range_from_another_port,
         says_what_it_waits_for, helps_when_the_ui_does_not_load)
