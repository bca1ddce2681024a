"""The HTML pages of a site. One file holds a page in every language, so a link opens in its reader's own."""

import html
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from jinja2.utils import htmlsafe_json_dumps

from ..http.assets import AssetIndex
from ..i18n.languages import SOURCE_LANGUAGE, Language, get_languages
from ..lessons.course import Course
from ..web.lesson_pages import PageWithVariables, list_lesson_pages
from ..web.templates import NAVIGATION_PAGES, Page, render_template

BOOT_SCRIPT_NAME = "site/boot.js"
# The API page describes the HTTP server, and training needs one.
SITE_NAVIGATION_PAGES = [
    replace(page, template="site-train.html") if page.path == "train" else page
    for page in NAVIGATION_PAGES
    if page.path != "docs"
]
MODULE_SCRIPT_PATTERN = re.compile(r' *<script type="module" src="([^"]+)"></script>\n?')
MODULE_PRELOAD_PATTERN = re.compile(r' *<link rel="modulepreload"[^>]*>\n?')
DOCUMENT_PATTERN = re.compile(r".*?<title>(?P<title>.*?)</title>.*?<body[^>]*>(?P<body>.*)</body>.*", re.DOTALL)


def list_site_pages(course: Course) -> list[PageWithVariables]:
    return [*((page, {}) for page in SITE_NAVIGATION_PAGES), *list_lesson_pages(course)]


def get_page_filename(path: str) -> str:
    """Return the file of the page that a server has at `path`. static/api/page-urls.js does the same."""
    return f"{path}/index.html".removeprefix("/")


def get_static_path(assets: AssetIndex) -> str:
    return f"static/{assets.content_hash}/"


def render_site_page(
    page: Page, variables: Mapping[str, Any], assets: AssetIndex, boot_options: Mapping[str, Any]
) -> str:
    """Return the English page, with the boot script instead of its module scripts. See static/site/boot.js."""
    root = "../" * get_page_filename(page.path).count("/") or "./"
    static = root + get_static_path(assets)

    def render_document(language: Language) -> str:
        return render_template(
            page,
            language,
            root=root,
            static=static,
            is_static_site=True,
            pages=SITE_NAVIGATION_PAGES,
            get_page_url=lambda path: root + get_page_filename(path),
            **variables,
        )

    documents = {code: render_document(language) for code, language in get_languages().items()}
    document = documents.pop(SOURCE_LANGUAGE)
    entries = [url.removeprefix(static) for url in MODULE_SCRIPT_PATTERN.findall(document)]
    options = {**boot_options, "root": root, "static": static, "entries": entries}
    boot_script = assets.paths[BOOT_SCRIPT_NAME].read_text("utf-8")
    head, _, tail = MODULE_PRELOAD_PATTERN.sub("", MODULE_SCRIPT_PATTERN.sub("", document)).rpartition("</body>")
    return "".join(
        [
            head.replace("</head>", f'  <link rel="stylesheet" href="{static}css/site.css">\n</head>', 1),
            *(_format_translation(code, translated_document) for code, translated_document in documents.items()),
            f'<script type="application/json" id="site">{htmlsafe_json_dumps(options)}</script>\n',
            f"<script>\n{boot_script}</script>\n</body>{tail}",
        ]
    )


def _format_translation(code: str, document: str) -> str:
    parts = DOCUMENT_PATTERN.fullmatch(document)
    assert parts, "every page extends base.html"
    title = html.escape(html.unescape(parts["title"]))
    return f'<template lang="{code}" title="{title}">{parts["body"]}</template>\n'
