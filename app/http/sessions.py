"""The session of an HTTP request, its cookie, and the operator's token."""

import re

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import URL

from ..core.operator_token import is_valid_token
from ..core.sessions import SESSION_COOKIE_NAME, Session, create_session
from ..core.settings import Settings, is_loopback_host

COOKIE_MAX_AGE_SECONDS = 400 * 24 * 3600  # the maximum that browsers allow
FORWARDING_HEADERS = frozenset(
    {"forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"}
)
PORT_PATTERN = re.compile(r":([0-9]{1,5})$")
TOKEN_PARAMETER = "token"


def identify_session(request: Request, settings: Settings, operator_token: str | None) -> Session:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    candidates = (
        credentials if scheme.lower() == "bearer" else "",
        request.cookies.get(get_operator_cookie_name(request), ""),
    )
    is_direct = _is_direct_loopback_request(request)
    is_local = is_direct and request.client is not None and is_loopback_host(request.client.host)
    return create_session(
        request.cookies.get(SESSION_COOKIE_NAME, ""),
        is_operator=any(is_valid_token(candidate, operator_token) for candidate in candidates),
        is_private=is_direct and settings.is_private,
        loopback_port=request.scope["server"][1] if is_local else None,
    )


def set_session_cookie(response: Response, session: Session) -> None:
    _set_cookie(response, SESSION_COOKIE_NAME, session.cookie)


def get_operator_cookie_name(request: Request) -> str:
    """Browsers share cookies between the ports of a host, whose servers may have different tokens."""
    port_match = PORT_PATTERN.search(request.headers.get("host", ""))
    return f"streamglass_operator_{port_match[1]}" if port_match else "streamglass_operator"


def exchange_token(request: Request, session: Session, operator_token: str | None, page_path: str) -> Response:
    """Move the token from the URL into a cookie, and redirect to `page_path`. Browsers keep the URL's fragment.

    An invalid token becomes an invalid cookie, which the page reports. It never replaces a valid cookie.
    """
    token = request.query_params[TOKEN_PARAMETER]
    url = URL(f"/{page_path}").replace(query=str(request.query_params)).remove_query_params(TOKEN_PARAMETER)
    response = RedirectResponse(url, 303, {"Cache-Control": "no-store"})
    is_valid = is_valid_token(token, operator_token)
    if is_valid or not session.is_operator:
        is_https = request.headers.get("x-forwarded-proto", request.scope["scheme"]) == "https"
        _set_cookie(response, get_operator_cookie_name(request), token if is_valid else "invalid", is_secure=is_https)
    return response


def strip_port(host: str) -> str:
    """Return the hostname or IP address in the `Host` header value `host`."""
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _set_cookie(response: Response, name: str, value: str, *, is_secure: bool = False) -> None:
    response.set_cookie(name, value, max_age=COOKIE_MAX_AGE_SECONDS, secure=is_secure, httponly=True, samesite="lax")


def _is_direct_loopback_request(request: Request) -> bool:
    """Return False if the headers reveal a proxy or DNS rebinding. True proves nothing: a proxy need add no header."""
    headers = request.headers
    return is_loopback_host(strip_port(headers.get("host", ""))) and FORWARDING_HEADERS.isdisjoint(headers.keys())
