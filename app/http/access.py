"""Access control for the requests that modify the server: downloading, training and deleting."""

from fastapi import Request

from ..core.errors import ForbiddenError
from ..core.sessions import Feature, Session
from ..core.settings import Settings
from .sessions import strip_port

LOCAL_TOP_LEVEL_DOMAINS = ("local", "localhost", "internal")


def check_feature_enabled(feature: Feature, session: Session, settings: Settings) -> None:
    if session.can_use_feature(feature, settings):
        return
    if feature == "downloads":
        raise ForbiddenError(
            "downloads_off",
            "Downloads are disabled on this server. Its operator can run “streamglass pull”, or start it with "
            "--downloads.",
        )
    raise ForbiddenError(
        "training_off", "Training is disabled on this server. Its operator can start it with --training."
    )


def check_same_origin(request: Request, settings: Settings) -> None:
    """Reject a request that a browser sends on behalf of another site (cross-site request forgery)."""
    headers = request.headers
    if "sec-fetch-site" in headers:  # browsers send it only to loopback and over HTTPS
        is_same_origin = headers["sec-fetch-site"] in ("same-origin", "none")
    elif "origin" in headers:
        scheme, _, host = headers["origin"].partition("://")
        if host == settings.public_host:
            return
        is_same_origin = host in (headers.get("host"), headers.get("x-forwarded-host"))
        if is_same_origin and scheme != "https" and is_public_domain_name(strip_port(host)):
            raise ForbiddenError(
                "unknown_address",
                "The host {host} is not configured for this server. Its operator can set it with --public-url.",
                host=host,
            )
    else:
        is_same_origin = True
    if not is_same_origin:
        raise ForbiddenError(
            "other_site", "Cross-site requests to this endpoint are not allowed. Use Streamglass's page."
        )


def is_public_domain_name(hostname: str) -> bool:
    """Return whether a third party could register `hostname` and resolve it to this server (DNS rebinding)."""
    last_label = hostname.rstrip(".").rpartition(".")[2]
    is_ip_address = ":" in hostname or last_label.isdigit()
    return "." in hostname and not is_ip_address and last_label not in LOCAL_TOP_LEVEL_DOMAINS
