"""The entry point that static/site/worker.js calls."""

import gc
import json
from collections.abc import Callable
from pathlib import Path

from .adapters import install_adapters


def start_engine(data_directory_name: str, root_url: str) -> Callable[[str], str]:
    """Return a function from a message of `api/messages.py` to its reply, both as JSON."""
    directory = Path(data_directory_name)
    gc.disable()  # the imports allocate many objects and free almost none
    install_adapters(directory)
    from ...api.dispatch import dispatch_request
    from ...api.messages import MessageDispatcher
    from .services import ModelDescription, create_site_services

    (directory / "models").mkdir(exist_ok=True)
    models = [ModelDescription(**fields) for fields in json.loads((directory / "models.json").read_bytes())]
    lesson_directory = directory / "lessons"
    services = create_site_services(
        directory, models, lesson_directory if lesson_directory.exists() else None, root_url
    )
    # The first click then finds the model loaded and the code warm.
    experiment = {"model": services.models.default_model_id, "text": "The cat"}
    dispatch_request("api/screen", {"experiment": experiment, "station": "decoder.0.self_attn"}, services=services)
    images = [
        {"kind": kind, "name": f"decoder.0.self_attn.{part}", "head": 0, "max_rows": 8, "max_columns": 8}
        for kind, part in [("tensor", "q"), ("tensor", "pattern"), ("tensor", "heads"), ("weight", "q.weight")]
    ]
    dispatch_request("api/images", {"experiment": experiment, "images": images}, services=services)
    gc.freeze()
    gc.enable()
    dispatcher = MessageDispatcher(services)
    return lambda message: json.dumps(dispatcher.handle_message(json.loads(message)))
