"""Rendering a page's Jinja template in the language of the request."""

import gzip
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse

from ..core.sessions import Session
from ..http.assets import AssetIndex
from ..http.dependencies import provide_assets, provide_context, provide_operator_token
from ..http.responses import accepts_gzip
from ..http.sessions import TOKEN_PARAMETER, exchange_token, get_operator_cookie_name, set_session_cookie
from ..i18n.languages import Language, get_languages, negotiate_language
from .templates import PREFERENCE_NAMES, Page, render_template


@dataclass(frozen=True)
class PageRenderer:
    request: Request
    session: Session
    assets: AssetIndex
    operator_token: str | None = field(repr=False)

    @property
    def language(self) -> Language:
        preferred_code = self.request.cookies.get("streamglass_language", "")
        return negotiate_language(get_languages(), self.request.headers.get("accept-language", ""), preferred_code)

    def render_page(self, page: Page, **variables: Any) -> Response:
        """Render `page`, and set the session cookie. Its URLs are relative, so the app works under any path prefix."""
        request = self.request
        if TOKEN_PARAMETER in request.query_params:  # no page is rendered at such a URL, so none can disclose it
            return exchange_token(request, self.session, self.operator_token, page.path)
        operator_cookie_name = get_operator_cookie_name(request)
        has_invalid_token = operator_cookie_name in request.cookies and not self.session.is_operator
        preferences = {name: request.cookies.get(f"streamglass_{name}", "") for name in PREFERENCE_NAMES}
        root = "../" * page.path.count("/") or "./"
        self.assets.scan_files()  # so that a reload picks up an edited file
        body = render_template(
            page,
            self.language,
            app=request.app,
            root=root,
            static=f"{root}static/{self.assets.content_hash}/",
            preferences=preferences,
            has_invalid_token=has_invalid_token,
            **variables,
        ).encode()
        headers = {"Cache-Control": "no-cache", "Vary": "Accept-Language, Accept-Encoding, Cookie"}
        if accepts_gzip(request):  # most of a translated page is its message catalog
            body, headers["Content-Encoding"] = gzip.compress(body, compresslevel=6), "gzip"
        response = HTMLResponse(body, headers=headers)
        set_session_cookie(response, self.session)
        if has_invalid_token:  # so that it is reported once
            response.delete_cookie(operator_cookie_name)
        return response


async def provide_renderer(request: Request) -> PageRenderer:
    context = await provide_context(request)
    return PageRenderer(request, context.session, await provide_assets(request), await provide_operator_token(request))


RendererDependency = Annotated[PageRenderer, Depends(provide_renderer)]
