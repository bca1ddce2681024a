"""The API of one widget."""

import json
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from streamglass.model import Run
from streamglass.model.media.files import Media

from ..api.dispatch import DISPATCH_SESSION
from ..api.messages import MessageDispatcher, Reply
from .hooks import bind_hooks, move_hooks_to_experiment
from .services import create_services


class WidgetBackend:
    """`experiment_json` is the page's form of the run's experiment. Each client is a view, with its own request ids."""

    def __init__(self, run: Run, other_uploads: Iterable[Media] = ()) -> None:
        services, run = create_services(move_hooks_to_experiment(run), other_uploads)
        self.experiment_json = run.experiment.model_dump(mode="json", exclude_defaults=True)
        self._taps = run.experiment.taps
        self._get_media = partial(services.media.get_media, session=DISPATCH_SESSION)
        self._dispatchers: dict[str, MessageDispatcher] = defaultdict(lambda: MessageDispatcher(services))
        self._lock = threading.RLock()  # with comms over subshells, a cell may close the widget during a job's step

    def handle_message(self, client: str, message: Mapping[str, Any]) -> Reply | None:
        if self._taps and message.get("body") and not message.get("is_base64"):
            with suppress(ValueError):  # the endpoint reports invalid JSON
                message = {**message, "body": bind_hooks(json.loads(message["body"]), self._taps, self._get_media)}
        with self._lock:
            return self._dispatchers[client].handle_message(message)

    def close_client(self, client: str) -> None:
        with self._lock:
            if dispatcher := self._dispatchers.pop(client, None):
                dispatcher.close()

    def close(self) -> None:
        for client in list(self._dispatchers):
            self.close_client(client)
