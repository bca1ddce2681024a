"""The routes under /lessons/: lessons, their worksheets and files, the glossary and the editor."""

from fastapi import APIRouter, HTTPException, Request, Response

from streamglass.model.errors import N_

from ..http.dependencies import ContextDependency
from ..i18n.languages import SOURCE_LANGUAGE, get_translations
from ..lessons.course import DRAFT_SLUG, SHARED_SLUG, Course
from .embedding import allow_embedding
from .rendering import RendererDependency
from .templates import Page

router = APIRouter(include_in_schema=False)

TITLE_BY_BROWSER_SLUG = {DRAFT_SLUG: N_("Your own lesson"), SHARED_SLUG: N_("Shared lesson")}
TITLE_BY_ENTRY_MODULE = {"glossary": N_("Glossary"), "editor": N_("Your own lesson")}

type PageWithVariables = tuple[Page, dict[str, str]]


@router.get("/lessons/{slug}.md")
def get_lesson_file(slug: str, renderer: RendererDependency, context: ContextDependency) -> Response:
    """Return the file in the language that a page would have."""
    if slug not in context.services.course.slugs:
        raise HTTPException(404)
    source = context.services.course.read_source(slug, renderer.language.translations)
    headers = {"Content-Disposition": f'attachment; filename="{slug}.md"', "Vary": "Accept-Language, Cookie"}
    return Response(source, media_type="text/markdown", headers=headers)


@router.get("/lessons/{slug}")
def get_lesson_page(slug: str, request: Request, renderer: RendererDependency, context: ContextDependency) -> Response:
    page, variables = _describe_page(context.services.course, slug)
    response = renderer.render_page(page, **variables)
    is_embeddable = page.template == "lesson.html" and slug != DRAFT_SLUG
    return allow_embedding(request, response) if is_embeddable else response


@router.get("/lessons/{slug}/worksheet")
def get_worksheet_page(slug: str, renderer: RendererDependency, context: ContextDependency) -> Response:
    page, variables = _describe_worksheet(context.services.course, slug)
    return renderer.render_page(page, **variables)


def list_lesson_pages(course: Course) -> list[PageWithVariables]:
    """Return every page under /lessons/, with the variables of its template."""
    slugs = [*course.slugs, *TITLE_BY_BROWSER_SLUG]
    return [
        *(_describe_page(course, slug) for slug in (*slugs, *TITLE_BY_ENTRY_MODULE)),
        *(_describe_worksheet(course, slug) for slug in slugs),
    ]


def _describe_page(course: Course, slug: str) -> PageWithVariables:
    if slug in TITLE_BY_ENTRY_MODULE:
        return Page(f"lessons/{slug}", TITLE_BY_ENTRY_MODULE[slug], "lesson-list.html"), {"entry_module": slug}
    return Page(f"lessons/{slug}", _get_lesson_title(course, slug), "lesson.html"), {"slug": slug}


def _describe_worksheet(course: Course, slug: str) -> PageWithVariables:
    page = Page(f"lessons/{slug}/worksheet", _get_lesson_title(course, slug), "lesson-list.html")
    return page, {"entry_module": "worksheet", "slug": slug}


def _get_lesson_title(course: Course, slug: str) -> str:
    """Return the English title, which the template translates."""
    if slug in TITLE_BY_BROWSER_SLUG:
        return TITLE_BY_BROWSER_SLUG[slug]
    if slug not in course.slugs:
        raise HTTPException(404)
    return course.load_lesson(slug, get_translations(SOURCE_LANGUAGE))["title"]
