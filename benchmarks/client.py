"""A server subprocess, and an HTTP client whose overhead is negligible in the measurements."""

import http.client
import json
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

import psutil

from streamglass.app.core.sessions import SESSION_COOKIE_NAME
from tests.support.servers import STREAMGLASS_COMMAND, run_server_process

TIMEOUT_SECONDS = 300


class HttpStatusError(Exception):
    def __init__(self, status: int, body: bytes) -> None:
        super().__init__(f"HTTP {status}: {body[:200]!r}")
        self.status = status


class BenchmarkClient:
    """One keep-alive connection. Clients with the same `session_cookie` belong to one session.

    Responses are not decoded, so `fetch_json` needs the default `accept_encoding`.
    """

    def __init__(self, url: str, session_cookie: str | None = None, accept_encoding: str = "identity") -> None:
        self.accept_encoding = accept_encoding
        self.session_cookie = session_cookie or secrets.token_hex(16)
        self._connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=TIMEOUT_SECONDS)

    def send_request(self, endpoint: str, body: object = None) -> http.client.HTTPResponse:
        """POST `body`, or GET if it is None, and return the unread response. Raise unless its status is 200."""
        return self._send_content(endpoint, None if body is None else json.dumps(body).encode(), "application/json")

    def upload_media(self, data: bytes) -> str:
        """Upload a picture or a clip, and return its id."""
        boundary = secrets.token_hex(16)
        header = f'--{boundary}\r\ncontent-disposition: form-data; name="file"; filename="file"\r\n\r\n'
        content = header.encode() + data + f"\r\n--{boundary}--\r\n".encode()
        return json.load(self._send_content("media", content, f"multipart/form-data; boundary={boundary}"))["id"]

    def _send_content(self, endpoint: str, content: bytes | None, content_type: str) -> http.client.HTTPResponse:
        headers = {"content-type": content_type, "cookie": f"{SESSION_COOKIE_NAME}={self.session_cookie}"}
        headers["accept-encoding"] = self.accept_encoding
        self._connection.request("GET" if content is None else "POST", f"/api/{endpoint}", content, headers)
        response = self._connection.getresponse()
        if response.status != HTTPStatus.OK:
            raise HttpStatusError(response.status, response.read())
        return response

    def fetch_json(self, endpoint: str, body: object = None) -> Any:
        """Return the parsed response body, or the result of a streaming job."""
        response = self.send_request(endpoint, body)
        last_line = json.loads(response.read().splitlines()[-1])
        return last_line["result"] if "jsonl" in response.headers["content-type"] else last_line

    def close(self) -> None:
        self._connection.close()


@contextmanager
def run_server(*options: str) -> Iterator[tuple[psutil.Process, str]]:
    """Run `streamglass serve` with `options` and a temporary data directory. Yield its process and base URL."""
    with tempfile.TemporaryDirectory() as data_directory:
        command = [STREAMGLASS_COMMAND, "serve", "--port", "0", "--data", data_directory, *options]
        with run_server_process(command) as (process, url):
            yield psutil.Process(process.pid), url
