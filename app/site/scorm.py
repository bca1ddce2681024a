"""Packaging a built site as one SCORM 1.2 SCO. static/pages/scorm/ reports to the LMS."""

import re
import zipfile
from base64 import b64encode
from pathlib import Path

import numpy as np

from ..http.assets import AssetIndex
from ..i18n.languages import SOURCE_LANGUAGE, get_translations
from ..lessons.course import Course
from ..web.module_bundle import SPECIFIER_PREFIX, rewrite_specifiers
from ..web.templates import get_template_environment
from .errors import BuildError
from .pages import get_page_filename, get_static_path

PACKAGE_FILENAME = "scorm.zip"
LAUNCH_FILENAME = "scorm.html"
MANIFEST_FILENAME = "imsmanifest.xml"
MAX_SUSPEND_DATA_CHARACTERS = 4096
ENTRY_MODULE_NAME = "pages/scorm/main.js"
IMPORT_PATTERN = re.compile(rf'^import [^;]*"{SPECIFIER_PREFIX}([^"]+)";', re.MULTILINE)


def write_scorm_package(directory: Path, course: Course, assets: AssetIndex) -> None:
    """Add the launch page, the manifest and a ZIP of everything to the site in `directory`."""
    translations = get_translations(SOURCE_LANGUAGE)
    summaries = course.list_summaries(translations)
    templates = get_template_environment(translations)
    launch_page = templates.get_template(LAUNCH_FILENAME).render(
        course=[summary | {"url": get_page_filename(f"lessons/{summary['slug']}")} for summary in summaries],
        course_url=get_page_filename("lessons"),
        static=get_static_path(assets),
        entry_specifier=SPECIFIER_PREFIX + ENTRY_MODULE_NAME,
        imports=_inline_modules(ENTRY_MODULE_NAME, assets),
    )
    (directory / LAUNCH_FILENAME).write_text(launch_page, "utf-8")
    paths = sorted(path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file())
    paths = [path for path in paths if not path.startswith(".")]  # an LMS may reject a package with hidden files
    manifest = templates.get_template(MANIFEST_FILENAME).render(launch_path=LAUNCH_FILENAME, paths=paths)
    (directory / MANIFEST_FILENAME).write_text(manifest, "utf-8")
    with zipfile.ZipFile(directory / PACKAGE_FILENAME, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as package:
        for path in (MANIFEST_FILENAME, *paths):
            package.write(directory / path, path)


def _inline_modules(name: str, assets: AssetIndex) -> dict[str, str]:
    """Return an import map with the module `name` and its dependencies as data URLs, which need no media type."""
    source = rewrite_specifiers(name, assets.paths[name].read_text("utf-8"), assets.paths)
    imports = {SPECIFIER_PREFIX + name: f"data:text/javascript;base64,{b64encode(source.encode()).decode()}"}
    for dependency in IMPORT_PATTERN.findall(source):
        imports |= _inline_modules(dependency, assets)
    return imports


def check_suspend_data_length(course: Course) -> None:
    """Raise if a learner who finishes every lesson would exceed the limit. suspend-data.js has the format."""
    length = len("1") + sum(
        len(f";{summary['slug']}")
        + sum(
            len(f",{np.base_repr(step['key'], 36)}") + (0 if step["correct_choice"] is None else len(".zz"))
            for step in summary["outline"]
        )
        for summary in course.list_summaries(get_translations(SOURCE_LANGUAGE))
    )
    if length > MAX_SUSPEND_DATA_CHARACTERS:
        raise BuildError(
            f"--scorm: a learner's progress in these lessons can take {length:,} characters, and SCORM 1.2 stores "
            f"{MAX_SUSPEND_DATA_CHARACTERS:,}. Split the lessons into several packages."
        )
