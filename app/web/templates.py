"""Rendering a page's Jinja template to a string. It needs no web framework."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from gettext import NullTranslations
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from streamglass.model.errors import N_

from ..core.packages import TEMPLATE_DIRECTORY
from ..i18n.languages import Language, get_languages

PREFERENCE_NAMES = ("theme", "projector")  # each is stored in the cookie `streamglass_{name}`


@dataclass(frozen=True)
class Page:
    path: str  # relative to the app's root
    title: str
    template: str


# Each entry gets a route and a link in the navigation bar, in this order.
NAVIGATION_PAGES = [
    Page("", N_("Explore"), "explorer.html"),
    Page("lessons", N_("Lessons"), "lesson-list.html"),
    Page("train", N_("Train"), "train.html"),
    Page("docs", N_("API"), "docs.html"),
]


@cache
def get_template_environment(translations: NullTranslations) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.i18n"],
    )
    environment.install_gettext_translations(translations)  # type: ignore[attr-defined]
    return environment


def render_template(
    page: Page,
    language: Language,
    *,
    root: str,
    static: str,
    preferences: Mapping[str, str] | None = None,
    **variables: Any,
) -> str:
    """`root` and `static` are the URL prefixes of the app and of its static files. `variables` override defaults."""
    defaults = {
        "page": page,
        "pages": NAVIGATION_PAGES,
        "get_page_url": lambda path: root + path,
        "root": root,
        "static": static,
        "language": language,
        "languages": {code: option.native_name for code, option in get_languages().items()},
        "preferences": dict.fromkeys(PREFERENCE_NAMES, "") | dict(preferences or {}),
    }
    return get_template_environment(language.translations).get_template(page.template).render(defaults | variables)
