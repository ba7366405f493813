"""Headless browsers that can reach nothing but a test's own servers, and what else the tests of pages share."""
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from tests.support.script import run, skip

PATIENCE = 180  # seconds, for a busy machine


def record(trace: Path, *scenario: str, **settings: str) -> Path:
    run(sys.argv[2], *scenario, status=0, TACHO_TRACE=str(trace), **settings)
    return trace


def tacho(*arguments: str | Path, status: int = 0) -> str:
    """Returns what the command says on standard error."""
    done = subprocess.run([os.environ["TACHO"], *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == status, f"{arguments} ended with {done.returncode}: {done.stderr}"
    return done.stderr


def wait_for(condition: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + PATIENCE
    while not (answer := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return answer


@contextmanager
def serving(handler: Callable[..., BaseHTTPRequestHandler], port: int = 0) -> Iterator[int]:
    with ThreadingHTTPServer(("127.0.0.1", port), handler) as server:
        server.handle_error = lambda *_: None  # type: ignore[assignment]  # browsers drop connections at will
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


class Refuser(BaseHTTPRequestHandler):
    """Has no method, and so answers each request with an error."""

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def chromium(*ports: int) -> Iterator[Any]:
    """All requests but those to these ports of 127.0.0.1 go to a proxy that refuses them."""
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    try:
        from selenium import webdriver
        from selenium.webdriver.chrome.service import Service
    except ImportError:
        skip("Selenium is missing")
    if not program or not driver:
        skip("chromium or chromedriver is missing")

    with serving(Refuser) as proxy, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        options: Any = webdriver.ChromeOptions()
        options.binary_location = program
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        allowed = ";".join(["<-loopback>", *(f"127.0.0.1:{port}" for port in ports)])
        for argument in ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
                         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
                         "--window-size=1300,1000", f"--user-data-dir={profile}",
                         f"--proxy-server=127.0.0.1:{proxy}", f"--proxy-bypass-list={allowed}",
                         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                         *(["--no-sandbox"] if os.geteuid() == 0 else [])):
            options.add_argument(argument)
        browser: Any = webdriver.Chrome(service=Service(driver), options=options)
        try:
            browser.set_script_timeout(PATIENCE)
            yield browser
        finally:
            browser.quit()


@contextmanager
def firefox() -> Iterator[Any]:
    """All its requests go to a proxy that refuses them."""
    program, driver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    try:
        from selenium import webdriver
        from selenium.webdriver.firefox.service import Service
    except ImportError:
        skip("Selenium is missing")
    if not program or not driver:
        skip("Firefox or geckodriver is missing")

    with serving(Refuser) as proxy:
        options: Any = webdriver.FirefoxOptions()
        options.binary_location = program
        for argument in "--headless", "--width=1300", "--height=1000":
            options.add_argument(argument)
        for scheme in "http", "ssl":
            options.set_preference(f"network.proxy.{scheme}", "127.0.0.1")
            options.set_preference(f"network.proxy.{scheme}_port", proxy)
        for name, value in {"proxy.type": 1, "proxy.failover_direct": False, "dns.disabled": True}.items():
            options.set_preference(f"network.{name}", value)
        browser: Any = webdriver.Firefox(service=Service(driver, log_path=os.devnull), options=options)
        try:
            yield browser
        finally:
            browser.quit()


def main(*cases: Callable[[Path], None]) -> None:
    """Runs the case that the first argument names, in a new folder. The second is the program of scenarios."""
    with tempfile.TemporaryDirectory() as folder:
        {case.__name__: case for case in cases}[sys.argv[1]](Path(folder))
