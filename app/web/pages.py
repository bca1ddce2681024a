"""The routes of the pages in the navigation bar."""

from fastapi import APIRouter, Request, Response

from .embedding import allow_embedding
from .rendering import RendererDependency
from .templates import NAVIGATION_PAGES, Page

router = APIRouter(include_in_schema=False)


def add_page_route(page: Page) -> None:
    @router.api_route(f"/{page.path}", methods=["GET", "HEAD"])
    def get_page(request: Request, renderer: RendererDependency) -> Response:
        response = renderer.render_page(page)
        return allow_embedding(request, response) if page.template == "explorer.html" else response


for navigation_page in NAVIGATION_PAGES:
    add_page_route(navigation_page)
