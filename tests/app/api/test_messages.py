import base64
import json

import pytest

from streamglass.app.api import messages
from streamglass.app.api.dispatch import dispatch_request, get_default_services
from tests.app.helpers import EXAMPLE_REQUESTS, LESSON_EXPERIMENT


@pytest.fixture
def dispatcher(monkeypatch):
    """Each message executes one step."""
    monkeypatch.setattr(messages, "TIME_SLICE_SECONDS", 0)
    dispatcher = messages.MessageDispatcher(get_default_services())
    yield dispatcher
    dispatcher.close()


def start_request(dispatcher, request_id, path, body, **fields):
    return dispatcher.handle_message({"type": "request", "id": request_id, "path": path, "body": body, **fields})


def test_request_overtakes_job_which_then_sends_every_line(dispatcher):
    body = EXAMPLE_REQUESTS["/api/sweep"]
    replies = [start_request(dispatcher, 1, "api/sweep", json.dumps(body))]
    assert start_request(dispatcher, 2, "api/run", LESSON_EXPERIMENT)["done"]
    while not replies[-1]["done"]:
        replies.append(dispatcher.handle_message({"type": "next", "id": 1}))
    assert len(replies) > 1
    expected = b"".join(dispatch_request("api/sweep", body).content).decode()
    assert "".join(reply["content"] for reply in replies) == expected


def test_edit_is_prepared_in_steps_and_cancel_ends_request(dispatcher):
    edit = {"prompt": "me gusta la casa", "subject": "gusta", "answer": "house"}
    reply = start_request(dispatcher, 1, "api/run", LESSON_EXPERIMENT | {"edits": [edit]})
    assert (reply["status"], reply["done"]) == (None, False)
    assert dispatcher.handle_message({"type": "cancel", "id": 1}) is None
    assert dispatcher.handle_message({"type": "next", "id": 1}) is None


def test_binary_body_is_decoded(dispatcher):
    source = EXAMPLE_REQUESTS["/api/lesson-file"]
    reply = start_request(dispatcher, 1, "api/lesson-file", base64.b64encode(source.encode("utf-16")), is_base64=True)
    assert json.loads(reply["content"])["source"] == source


def test_unexpected_exception_gives_status_500(dispatcher):
    assert start_request(dispatcher, 1, "api/lesson-file", 5)["status"] == 500
