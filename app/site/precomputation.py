"""The responses that a page needs for its first picture, computed by real runs while the site is built.

static/site/recorder.js runs the page's own data loading under Node.js, so this module need not list those requests.
"""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

from streamglass.model import Refusal

from ..api.messages import MessageDispatcher
from ..core.packages import STATIC_DIRECTORY
from ..lessons.schemas import ExperimentFields
from ..services.container import Services
from .downloads import find_node_program
from .errors import BuildError

COMMON_GROUP = ""  # every page fetches it. Each other group is the slug of a lesson

type Responses = dict[str, str]  # by the key that static/site/request-key.js computes


def precompute_responses(services: Services, language_code: str) -> dict[str, Responses]:
    """Return the successful responses by group. A response that is in the common group is in no other."""
    groups: dict[str, Responses] = {COMMON_GROUP: {}}
    dispatcher = MessageDispatcher(services)
    with _start_recorder(language_code) as (requests, replies):
        for request in map(json.loads, requests):
            status, content = _send_request(dispatcher, request)
            if status == 200 and request["key"] not in groups[COMMON_GROUP]:
                groups.setdefault(request["group"], {})[request["key"]] = content
            print(json.dumps({"status": status, "content": content}), file=replies, flush=True)
    return groups


def check_lesson_experiments(services: Services) -> None:
    """Run every experiment of the custom lessons, and raise if the site would reject one."""
    dispatcher = MessageDispatcher(services)

    def check_experiment(experiment: ExperimentFields, is_required: bool) -> None:
        if is_required or services.models.get_entry(str(experiment["model"])).is_ready:
            status, content = _send_request(dispatcher, {"path": "api/run", "body": json.dumps(experiment)})
            if status != 200:
                error = json.loads(content)
                raise Refusal(error["code"], error["detail"].replace("{", "{{").replace("}", "}}"))  # as a template

    services.course.check_experiments(check_experiment)


def _send_request(dispatcher: MessageDispatcher, request: dict[str, Any]) -> tuple[int | None, str]:
    """Return the status and the whole content, also of a job."""
    status, content, message = None, "", {"type": "request", "id": 0, "path": request["path"], "body": request["body"]}
    while reply := dispatcher.handle_message(message):
        status, content, message = reply["status"], content + reply["content"], {"type": "next", "id": 0}
    return status, content


@contextmanager
def _start_recorder(language_code: str) -> Iterator[tuple[IO[str], IO[str]]]:
    command = [find_node_program("node"), "--no-warnings", str(STATIC_DIRECTORY / "site/recorder.js"), language_code]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        yield cast(IO[str], process.stdout), cast(IO[str], process.stdin)
    if process.returncode:
        raise BuildError(
            f"Node.js exited with code {process.returncode} while it prepared the first picture. "
            "The build needs Node.js 26 or later."
        )
