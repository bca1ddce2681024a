"""Which responses other sites may frame."""

from fastapi import Request, Response

from ..http.middleware import EMBEDDABLE_POLICY

EMBED_PARAMETER = "embed"


def allow_embedding(request: Request, response: Response) -> Response:
    """Let any site frame `response` if its URL has `EMBED_PARAMETER`.

    With that parameter, the page must offer no way to train, download or delete: see static/lib/embedding.js.
    """
    if EMBED_PARAMETER in request.query_params:
        response.headers["Content-Security-Policy"] = EMBEDDABLE_POLICY
    return response
