"""The page and its static files, as a widget's view requests them."""

import gzip
import json
from functools import cache

from ..http.assets import PLOTLY_PATH, AssetIndex
from ..i18n.languages import get_languages, negotiate_language
from ..web.module_bundle import SPECIFIER_PREFIX, rewrite_specifiers
from ..web.templates import Page, render_template

NOTEBOOK_PAGE = Page("", "Streamglass", "notebook.html")
OMITTED_PREFIXES = ("site/", "recordings/", "pages/lessons/")  # of the files that only a static site or a lesson loads
ROOT_URL = "https://streamglass.invalid/"  # a reserved domain, for URLs that the page builds but does not fetch
# Plotly has 5 MB, so it is fetched on first use. Its loader awaits `window.Plotly`, which the real script overwrites.
PLOTLY_LOADER = f"""
window.Plotly = frameElement.notebookHost.fetchFileUrl("{PLOTLY_PATH.name}").then((src) => new Promise((resolve) => {{
  const onload = () => resolve(window.Plotly);
  document.head.append(Object.assign(document.createElement("script"), {{ src, onload }}));
}}));
"""


@cache
def get_assets() -> AssetIndex:
    return AssetIndex()


def get_compressed_file(name: str, view_id: str | None, accept_language: str) -> bytes:
    """Return the gzipped "page", "bundle" or static file `name`. The other arguments apply to the page."""
    match name:
        case "page":
            language = negotiate_language(get_languages(), accept_language)
            text = render_template(
                NOTEBOOK_PAGE, language, root=ROOT_URL, static=SPECIFIER_PREFIX, view_id=view_id or ""
            )
        case "bundle":
            text = json.dumps(
                {name: _read_bundled_file(name) for name in get_assets().paths if not name.startswith(OMITTED_PREFIXES)}
            )
        case _:
            text = get_assets().paths[name].read_text("utf-8")
    return gzip.compress(text.encode(), compresslevel=1)


def _read_bundled_file(name: str) -> str:
    if name == PLOTLY_PATH.name:
        return PLOTLY_LOADER
    assets = get_assets()
    source = assets.paths[name].read_text("utf-8")
    if not name.endswith(".js"):
        return source
    module_url = f"{ROOT_URL}static/{assets.content_hash}/{name}"
    return rewrite_specifiers(name, source, assets.paths).replace("import.meta.url", f'"{module_url}"')
