"""Server settings. Each comes from a command-line option, or else from a `STREAMGLASS_*` environment variable."""

import ipaddress
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import AnyHttpUrl, DirectoryPath, Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from .system_limits import get_memory_limit

BYTES_PER_GB = 10**9
DEFAULT_MEMORY_FRACTION = 0.6
DEFAULT_PORT = 8000
MAX_GB = 1e9  # of `memory` and `quota`, whose byte counts must be finite


def compute_default_memory() -> float:
    return round(DEFAULT_MEMORY_FRACTION * get_memory_limit() / BYTES_PER_GB, 1)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="STREAMGLASS_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    host: str = "127.0.0.1"
    port: int = Field(DEFAULT_PORT, ge=0, le=65535)
    models: DirectoryPath | None = None
    lessons: DirectoryPath | None = None
    default_model: str | None = None
    public_url: str | None = Field(None, pattern=r"^https?://[^/?#\s]+[^?#\s]*$")
    max_tokens: int = Field(512, ge=1)
    memory: float = Field(default_factory=compute_default_memory, gt=0, le=MAX_GB)
    data: Path = Field(default_factory=lambda: user_data_path("streamglass", appauthor=False))
    quota: float = Field(1, ge=0, le=MAX_GB)
    downloads: bool | None = None  # None: enabled only on a private server
    training: bool | None = None  # None: enabled only on a private server

    @field_validator("port", mode="before")
    @classmethod
    def ignore_service_link(cls, port: object) -> object:
        """Kubernetes sets STREAMGLASS_PORT to the URL of a Service named streamglass, which is not a listen port."""
        return DEFAULT_PORT if isinstance(port, str) and port.startswith("tcp://") else port

    @field_validator("public_url")
    @classmethod
    def check_url_syntax(cls, url: str | None) -> str | None:
        if url:
            AnyHttpUrl(url)
        return url

    @property
    def public_host(self) -> str | None:
        """The host and port of `public_url` as in an `Origin` header: lowercase ASCII, with no default port."""
        return urlsplit(str(AnyHttpUrl(self.public_url))).netloc if self.public_url else None

    @property
    def is_private(self) -> bool:
        """Whether the settings restrict the server to this machine. A proxy may still expose it."""
        return is_loopback_host(self.host) and self.public_url is None


@lru_cache(maxsize=32)  # called several times per request
def is_loopback_host(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
