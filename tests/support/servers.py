"""Real servers on loopback ports, in a thread or in a subprocess."""

import re
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

from streamglass.app.cli.serve import AppServer, create_listener, get_local_url
from streamglass.app.core.settings import Settings
from streamglass.app.main import create_app

STREAMGLASS_COMMAND = str(Path(sys.executable).with_name("streamglass"))
OPERATOR_TOKEN = "0123456789abcdef" * 3  # of the apps that run in the test process
OPERATOR_HEADERS = {"authorization": f"Bearer {OPERATOR_TOKEN}"}


@contextmanager
def serve_app(app, port=0):
    """Serve `app` in a thread, and yield its base URL, without a trailing slash."""
    with create_listener("127.0.0.1", port) as listener:
        server = AppServer(app)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield get_local_url(listener).rstrip("/")
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def run_server_thread(port=0, **settings):
    """Yield the base URL of a new app with `settings`. Pass `port` to restart at an earlier URL."""
    with (
        tempfile.TemporaryDirectory() as data_directory,
        serve_app(create_app(Settings(**{"data": data_directory} | settings), OPERATOR_TOKEN), port) as url,
    ):
        yield url


@contextmanager
def run_server_process(command, **popen_options):
    """Run `command`, and yield its process and the base URL that it prints. On exit, send it SIGINT."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **popen_options) as process:
        try:
            first_line = process.stdout.readline()
            assert first_line.startswith("Streamglass is at"), first_line
            yield process, re.search(r"http://[^/]+", first_line)[0]
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(60)
            finally:
                process.kill()


def read_operator_token(process):
    """Return the token in the second line that a server of `run_server_process` prints."""
    return re.search(r"\?token=(\S+)", process.stdout.readline())[1]
