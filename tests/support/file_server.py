"""A plain file server on a loopback port, as a course page or an LMS."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class FileOnlyHandler(SimpleHTTPRequestHandler):
    """Like Moodle's file server, it has no directory index."""

    def send_head(self):
        if Path(self.translate_path(self.path)).is_dir():
            return self.send_error(404)
        return super().send_head()

    def log_message(self, *arguments):
        pass


@contextmanager
def serve_files(directory):
    """Yield the base URL. Its host is `localhost`, so it is another site than an app on 127.0.0.1."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(FileOnlyHandler, directory=directory)) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.05])
        thread.start()
        try:
            yield f"http://localhost:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()
