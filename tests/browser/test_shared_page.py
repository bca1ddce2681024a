"""The tab that tests share carries no state from one test to the next."""

import pytest

from tests.browser.shared_page import SharedPage

WRITE_STATE_SCRIPT = """() => {
    const writeStorage = () => [localStorage, sessionStorage].forEach((storage) => storage.setItem("key", "value"));
    writeStorage();
    addEventListener("pagehide", writeStorage);
    document.cookie = "key=value";
    history.pushState(null, "", "#entry");
}"""
READ_STATE_SCRIPT = """() => ({
    itemCount: localStorage.length + sessionStorage.length,
    cookie: document.cookie,
    historyLength: history.length,
    hasMediaOverride: matchMedia("print, (prefers-color-scheme: dark), (prefers-reduced-motion)").matches,
    hasInitScript: "hasInitScript" in window,
})"""


@pytest.mark.parametrize("has_init_script", [False, True])
def test_released_tab_has_state_of_new_tab(browser, url, has_init_script):
    with browser.new_context() as context:
        shared_page, load_events = SharedPage(context), []
        page = shared_page.acquire_page()
        page.goto(f"{url}/healthz")
        expected_state = page.evaluate(READ_STATE_SCRIPT)
        page.evaluate(WRITE_STATE_SCRIPT)
        page.emulate_media(media="print", color_scheme="dark", reduced_motion="reduce")
        page.route("**/healthz", lambda route: route.abort())
        page.on("load", lambda page: load_events.append(page))
        if has_init_script:
            page.add_init_script("window.hasInitScript = true")
        shared_page.release_page(url)

        next_page = shared_page.acquire_page()
        next_page.goto(f"{url}/healthz")
        assert next_page.evaluate(READ_STATE_SCRIPT) == expected_state
        assert load_events == []
        assert (next_page is page) == (not has_init_script)
