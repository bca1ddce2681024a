"""A mock of the Hugging Face hub on loopback, which serves one directory as every repository."""

import hashlib
import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import hf_xet
from huggingface_hub import constants

from streamglass.model.registry.download_worker import download_files

MAIN_COMMIT = "1234567" + "a" * 33
XET_FILENAME = "model.safetensors"
XET_CHUNK_BYTES = 1 << 15


class MockHub(ThreadingHTTPServer):
    def __init__(self, directory):
        super().__init__(("127.0.0.1", 0), MockHubHandler)
        self.directory = directory
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.request_paths = []
        self.missing_filename = None  # this file gets status 404
        self.stalled_filename = None  # this file's transfer stops halfway, and sets `stall_event`
        self.stall_event = threading.Event()
        self.disconnect_event = threading.Event()  # set when the client abandons a stalled transfer
        self.drops_connections = False  # every request is closed with no response
        self.error_status = None  # every request gets this status
        self.error_code = None  # the X-Error-Code of `error_status`
        self.is_gated = False  # the listing is public, and the files are not
        self.branches = {"main": MAIN_COMMIT}
        self.model_info = {}  # overrides fields of the listing
        self.served_commit = None  # replaces the requested commit in X-Repo-Commit; "" omits that header
        self.uses_xet = False  # `XET_FILENAME` is served by Xet, to a client without HF_HUB_DISABLE_XET
        self.xet_error_status = None  # every request to the Xet storage gets this status


class MockHubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        if not self.server.drops_connections:
            self.send_file_headers()

    def do_GET(self):
        if self.server.drops_connections:
            return
        if self.path.startswith("/api/models/"):
            content, filename = self.send_listing_headers(), ""
        elif self.path.startswith("/xet/"):
            content, filename = self.send_xet_headers(), XET_FILENAME if self.path == "/xet/xorb" else ""
        else:
            content, filename = self.send_file_headers(), self.path.rpartition("/")[2]
        if filename != self.server.stalled_filename:
            self.wfile.write(content)
            return
        self.wfile.write(content[: len(content) // 2])
        self.server.stall_event.set()
        with suppress(ConnectionError):
            self.rfile.read(1)  # blocks until the client disconnects
        self.server.disconnect_event.set()

    def send_listing_headers(self):
        """Like `send_file_headers`, for `/api/models/OWNER/NAME/revision/REVISION`."""
        hub = self.server
        hub.request_paths.append(self.path)
        repo_id, _, revision = unquote(urlsplit(self.path).path).removeprefix("/api/models/").partition("/revision/")
        if hub.error_status:
            return self.send_headers(hub.error_status, headers={"X-Error-Code": hub.error_code or ""})
        if revision not in hub.branches and len(revision) != len(MAIN_COMMIT):
            return self.send_headers(404, headers={"X-Error-Code": "RevisionNotFound"})
        files = [{"rfilename": path.name, "size": path.stat().st_size} for path in hub.directory.iterdir()]
        commit = hub.served_commit or hub.branches.get(revision, revision)
        listing = {"id": repo_id, "sha": commit, "private": False, "siblings": files} | hub.model_info
        return self.send_headers(200, json.dumps(listing).encode())

    def send_file_headers(self):
        """Send the status and the headers, and return the body."""
        hub, (*_, revision, filename) = self.server, self.path.split("/")
        hub.request_paths.append(self.path)
        path = hub.directory / filename
        if hub.is_gated:
            return self.send_headers(401, headers={"X-Error-Code": "GatedRepo"})
        if hub.error_status or filename == hub.missing_filename or not path.is_file():
            return self.send_headers(hub.error_status or 404)
        content = path.read_bytes()
        headers = {"ETag": f'"{hashlib.sha256(content).hexdigest()}"'}
        if commit := revision if hub.served_commit is None else hub.served_commit:
            headers["X-Repo-Commit"] = commit
        if hub.uses_xet and filename == XET_FILENAME:
            headers["X-Xet-Hash"] = hf_xet.hash_files([str(path)])[0].hash
            headers["X-Xet-Refresh-Route"] = f"{hub.url}/xet/token"
        return self.send_headers(200, content, headers)

    def send_xet_headers(self):
        """Like `send_file_headers`, for Xet's token, the reconstruction of `XET_FILENAME`, and its only xorb."""
        hub = self.server
        hub.request_paths.append(self.path)
        if self.path == "/xet/token":
            token = {"casUrl": f"{hub.url}/xet", "accessToken": "mock", "exp": int(time.time()) + 3600}
            header_names = ("X-Xet-Cas-Url", "X-Xet-Access-Token", "X-Xet-Token-Expiration")
            return self.send_headers(
                200, json.dumps(token).encode(), dict(zip(header_names, token.values(), strict=True))
            )
        if hub.xet_error_status:
            return self.send_headers(hub.xet_error_status)
        content = (hub.directory / XET_FILENAME).read_bytes()
        chunks = [content[start : start + XET_CHUNK_BYTES] for start in range(0, len(content), XET_CHUNK_BYTES)]
        # A chunk's header is its version, its stored size, its compression scheme (none) and its size.
        xorb = b"".join(2 * (b"\0" + len(chunk).to_bytes(3, "little")) + chunk for chunk in chunks)
        if self.path == "/xet/xorb":
            return self.send_headers(206, xorb)
        if not self.path.startswith("/xet/v1/reconstructions/"):
            return self.send_headers(404)
        if not self.headers.get("Range", "bytes=0-").startswith("bytes=0-"):
            return self.send_headers(416)
        xorb_hash, chunk_range = "1" * 64, {"start": 0, "end": len(chunks)}
        source = {"range": chunk_range, "url": f"{hub.url}/xet/xorb", "url_range": {"start": 0, "end": len(xorb) - 1}}
        reconstruction = {
            "offset_into_first_range": 0,
            "terms": [{"hash": xorb_hash, "unpacked_length": len(content), "range": chunk_range}],
            "fetch_info": {xorb_hash: [source]},
        }
        return self.send_headers(200, json.dumps(reconstruction).encode())

    def send_headers(self, status, content=b"", headers=None):
        self.send_response(status)
        for name, value in ((headers or {}) | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        return content

    def log_message(self, *args):
        pass


@contextmanager
def run_mock_hub(directory):
    with MockHub(directory) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()


@contextmanager
def use_mock_hub(directory, cache_directory, monkeypatch):
    """Run a mock hub. This process and its subprocesses use it, with `cache_directory` as the Hugging Face cache."""
    with run_mock_hub(directory) as hub:
        for name, value in {"ENDPOINT": hub.url, "HF_HUB_CACHE": str(cache_directory)}.items():
            monkeypatch.setattr(constants, name, value)
            monkeypatch.setenv(f"HF_{name.removeprefix('HF_')}", value)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        )
        yield hub


def download_in_process(entry):
    """Replaces `download_model`, whose subprocess takes a second to start."""
    assert download_files(entry.repo_id, entry.revision, *entry.filenames) is None
    yield {"done": entry.download_bytes, "total": entry.download_bytes}
