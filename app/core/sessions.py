"""A session is identified by a random cookie and never by an IP address, which a whole school may share."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from typing import Literal

from .settings import Settings

type Feature = Literal["downloads", "training"]

SESSION_COOKIE_NAME = "streamglass_visitor"
COOKIE_PATTERN = re.compile("[0-9a-f]{32}")


@dataclass(frozen=True)
class Session:
    """The client that sent a request."""

    cookie: str
    is_new: bool = False  # the request had no valid cookie, so `cookie` was generated for it
    is_operator: bool = False  # the request had the operator's token, so the session owns every trained model
    # A proxy that adds no header gives any client these two values, so they must not grant access to anyone's data.
    is_private: bool = False  # the server is private, and the request shows no sign of a proxy
    loopback_port: int | None = None  # the server's port, if the request came from loopback with no sign of a proxy

    @property
    def cookie_hash(self) -> str:
        """The SHA-256 of `cookie`. The `owner` file stores the hash, because the cookie is a credential."""
        return hashlib.sha256(self.cookie.encode()).hexdigest()

    def can_use_feature(self, feature: Feature, settings: Settings) -> bool:
        is_enabled: bool | None = getattr(settings, feature)
        return (self.is_operator or self.is_private) if is_enabled is None else is_enabled


def create_session(
    cookie: str = "", *, is_operator: bool = False, is_private: bool = False, loopback_port: int | None = None
) -> Session:
    """Return the session of `cookie`, or a new session if `cookie` is malformed or empty."""
    is_new = not COOKIE_PATTERN.fullmatch(cookie)
    return Session(secrets.token_hex(16) if is_new else cookie, is_new, is_operator, is_private, loopback_port)
