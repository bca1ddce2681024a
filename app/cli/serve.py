"""`streamglass serve`: bind the socket, print the start-up messages, and run uvicorn."""

import asyncio
import errno
import gc
import logging
import os
import socket
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import uvicorn
from fastapi import FastAPI

from streamglass.model import Refusal
from streamglass.model.kernels.allocator import configure_allocator

from ..core.operator_token import TOKEN_FILENAME, generate_token, load_or_create_token
from ..core.settings import Settings
from ..http.dependencies import get_app_state
from ..http.sessions import TOKEN_PARAMETER
from ..main import create_app
from ..services.container import Services


class AppServer(uvicorn.Server):
    """On shutdown, requests in progress get two seconds to finish, and every training's best model is saved."""

    def __init__(self, app: FastAPI) -> None:
        super().__init__(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2, timeout_keep_alive=75))
        self._trainings = get_app_state(app).services.trainings

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        logging.getLogger("uvicorn.error").addFilter(_filter_cancellation_tracebacks)
        self._trainings.stop_all_trainings()
        await super().shutdown(sockets)
        self._trainings.finish_all_trainings()


def run_server(settings: Settings, *, open_browser: bool) -> None:
    configure_allocator()
    with create_listener(settings.host, settings.port) as listener:
        stored_token = load_or_create_token(settings.data)
        token = stored_token or generate_token()
        app, url = create_app(settings, token), get_local_url(listener)
        operator_url = f"{url}?{TOKEN_PARAMETER}={token}"  # not under `public_url`, whose proxy may log the query
        services = get_app_state(app).services
        messages = format_startup_messages(services, url, operator_url, is_token_stored=stored_token is not None)
        print("\n".join(messages), flush=True)
        if open_browser:  # the socket is listening, so the browser's connection waits in its backlog
            threading.Thread(target=webbrowser.open, args=[operator_url], daemon=True).start()
        gc.freeze()  # a full collection would otherwise pause every request to scan the imported modules
        with suppress(KeyboardInterrupt):  # uvicorn raises it again after the shutdown
            AppServer(app).run([listener])


def create_listener(host: str, port: int) -> socket.socket:
    try:
        family, address = _resolve_address(host, port)
        listener = socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refusal(
                "port_in_use",
                "Port {port} is in use. Stop the process that listens on it, or run: streamglass serve --port {other}",
                port=port,
                other=port % 65535 + 1,
            ) from None
        raise Refusal(
            "cannot_listen",
            "Cannot listen on {host}, port {port}: {reason}. Check --host and --port.",
            host=host,
            port=port,
            reason=os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror,
        ) from None
    # Accepted connections inherit this. Without it, a response sent in two writes can wait 40 ms for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _resolve_address(host: str, port: int) -> tuple[socket.AddressFamily, tuple[Any, ...]]:
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 first
    except UnicodeError:  # IDNA encoding rejects an empty or overlong label
        raise socket.gaierror(socket.EAI_NONAME, "Invalid host name") from None
    return family, address


def get_local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def format_startup_messages(services: Services, url: str, operator_url: str, *, is_token_stored: bool) -> Iterator[str]:
    """Yield the server's URL, which scripts parse, the operator's URL, and anything that needs attention."""
    settings, registry = services.settings, services.models
    yield f"Streamglass is at {settings.public_url or url} (Ctrl-C stops it)"
    yield f"The operator's address is {operator_url} (it manages every trained model, so keep it secret)"
    if not is_token_stored:
        yield (
            f"That token expires when this server stops, because {settings.data / TOKEN_FILENAME} is inaccessible or "
            "malformed. To keep a token, delete that file and make --data writable."
        )
    for feature in ("downloads", "training"):
        if getattr(settings, feature) is None and not settings.is_private:
            yield (
                f"Other devices can reach this server, so only the operator can use the {feature} feature. "
                f"To enable it for everyone, add --{feature} or set STREAMGLASS_{feature.upper()}=1."
            )
    if settings.models and (settings.models / "config.json").is_file():
        parent_directory = settings.models.resolve().parent
        yield f"{settings.models} is a model, and --models expects its parent. Use: --models {parent_directory}"
    if not registry.get_entry(registry.default_model_id, is_operator=True).is_ready:
        yield f"The default model is not downloaded yet. Run: streamglass pull {registry.default_model_id}"
    for entry in registry.list_directory_entries():
        if isinstance(entry.card, Refusal):
            yield f"The model {entry.id} cannot be loaded. {entry.card}"


def _filter_cancellation_tracebacks(record: logging.LogRecord) -> bool:
    """uvicorn logs the number of requests that a shutdown cancels. A traceback for each would look like a crash."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))
