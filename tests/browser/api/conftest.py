"""A page that exposes the API client's exports as `window.api`."""

import pytest

IMPORT_API_SCRIPT = """async () => {
    const base = document.querySelector("link[rel=icon]").href;
    const names = ["transport", "connection", "client", "cache"];
    const modules = await Promise.all(names.map((name) => import(new URL(`api/${name}.js`, base))));
    window.api = Object.assign({}, ...modules);
}"""


@pytest.fixture
def api_page(driver):
    """Return the API reference page, which sends no API request of its own."""
    driver.page.goto(f"{driver.url}/docs")
    driver.page.evaluate(IMPORT_API_SCRIPT)
    return driver.page
