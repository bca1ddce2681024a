"""The templates stay consistent with the view registry."""

import re
from pathlib import Path

from streamglass import static

REGISTRY_PATH = Path(static.__file__).parent / "views" / "registry.js"


def test_preloaded_views_match_static_imports_of_registry(driver):
    imported_modules = re.findall(r'^(?:import .*|\}) from "\./(.+)";$', REGISTRY_PATH.read_text("utf-8"), re.MULTILINE)
    driver.open_scene()
    urls = driver.page.locator("link[rel=modulepreload]").evaluate_all("(links) => links.map(({ href }) => href)")
    assert imported_modules
    assert sorted(url.partition("/views/")[2] for url in urls) == sorted(imported_modules)
