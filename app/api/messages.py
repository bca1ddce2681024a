"""The API as messages, for a backend with no HTTP server. static/api/message-transport.js is the client.

| message | reply |
| --- | --- |
| `{type: "request", id, path, body, is_base64?}` | `{id, status, content, done}` |
| `{type: "next", id}`, after a reply that is not `done` | the same, with the job's next lines as `content` |
| `{type: "cancel", id}` | none |

`status` is null until the request's preparation has ended. A request advances only when the client sends a message, so
the backend needs no timer, and other requests overtake a job between two of its messages.
"""

import base64
import logging
import time
from collections.abc import Generator, Mapping
from typing import Any, TypedDict

from streamglass.model import Refusal

from ..core.serialization import serialize_error, serialize_metadata
from ..scheduling.jobs import JobStream
from ..services.container import Services
from .dispatch import dispatch_in_steps

TIME_SLICE_SECONDS = 0.02  # no further step starts after this time
HEALTH_PATH = "healthz"

logger = logging.getLogger(__name__)

type Chunks = Generator[tuple[int | None, bytes], None, tuple[int, bytes]]  # each is a status and some content


class Reply(TypedDict):
    id: Any
    status: int | None
    content: str
    done: bool


class MessageDispatcher:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._open_requests: dict[Any, Chunks] = {}

    def handle_message(self, message: Mapping[str, Any]) -> Reply | None:
        request_id = message["id"]
        if message["type"] == "next":
            return self._advance_request(request_id) if request_id in self._open_requests else None
        if chunks := self._open_requests.pop(request_id, None):
            chunks.close()
        if message["type"] == "cancel":
            return None
        body = base64.b64decode(message["body"]) if message.get("is_base64") else message.get("body")
        self._open_requests[request_id] = self._generate_chunks(message["path"], body)
        return self._advance_request(request_id)

    def close(self) -> None:
        """Cancel every open request."""
        while self._open_requests:
            self._open_requests.popitem()[1].close()

    def _advance_request(self, request_id: Any) -> Reply:
        """Execute steps for one time slice."""
        deadline, content, is_done = time.monotonic() + TIME_SLICE_SECONDS, b"", False
        while True:
            try:
                status, chunk = next(self._open_requests[request_id])
            except StopIteration as stop:
                del self._open_requests[request_id]
                (status, chunk), is_done = stop.value, True
            content += chunk
            if is_done or time.monotonic() >= deadline:
                return {"id": request_id, "status": status, "content": content.decode(), "done": is_done}

    def _generate_chunks(self, path: str, body: Any) -> Chunks:
        if path.removeprefix("/") == HEALTH_PATH:
            return 200, serialize_metadata({"status": "ok"})
        steps = dispatch_in_steps(path, body, services=self._services)
        try:
            while True:
                next(steps)
                yield None, b""
        except StopIteration as stop:
            response = stop.value
        except Exception:
            logger.exception("The request to %s failed", path)
            return 500, serialize_error(Refusal("request_failed", "The request failed with an internal error."))
        finally:
            steps.close()
        if not isinstance(response.content, JobStream):
            return response.status_code, response.content
        with response.content as job:
            while True:
                line = job.execute_step()
                if job.is_closed:
                    return response.status_code, line
                yield response.status_code, line
