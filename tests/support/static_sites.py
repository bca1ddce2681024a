"""File servers for static sites, on loopback ports, and waiting for a site's engine."""

import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

ENGINE_TIMEOUT_MS = 120_000


@contextmanager
def serve_directory(directory):
    """Run `python -m http.server`, and yield its base URL, without a trailing slash."""
    command = [sys.executable, "-u", "-m", "http.server", "--bind", "127.0.0.1", "--directory", str(directory), "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield re.search(r"http://[^/]+", process.stdout.readline())[0]
        finally:
            process.terminate()


class RestrictiveHandler(SimpleHTTPRequestHandler):
    """Knows only the media types of pages, styles and images. A path in `server.blocked_prefixes` gets 404."""

    def guess_type(self, path):
        return super().guess_type(path) if path.endswith((".html", ".css", ".svg")) else "application/octet-stream"

    def send_head(self):
        return self.send_error(404) if self.path.startswith(self.server.blocked_prefixes) else super().send_head()

    def log_message(self, *args):
        pass


@contextmanager
def serve_restrictively(directory):
    """Yield the server and its base URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(RestrictiveHandler, directory=directory)) as server:
        server.blocked_prefixes = ()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server, f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def wait_until_live(page):
    """Wait until the worker has started Python."""
    state = page.wait_for_selector("html:is([data-engine=ready], [data-engine=crashed])", timeout=ENGINE_TIMEOUT_MS)
    assert state.get_attribute("data-engine") == "ready", page.get_attribute(".engine-status p", "title")


def wait_until_stored(page):
    """Wait until the service worker has stored the site."""
    state = page.wait_for_selector("html[data-offline]", timeout=ENGINE_TIMEOUT_MS)
    assert state.get_attribute("data-offline") == "ready"
