"""One Chromium tab that consecutive tests share.

Its renderer process keeps the modules and their bytecode in memory, so a page load takes under half the CPU time of a
load in a new tab.
"""

from functools import partial

from playwright.sync_api import Page

# `reset_page` cannot undo these methods of `Page`, so a test that calls one has its tab closed.
STATEFUL_METHOD_NAMES = (
    "add_init_script",
    "add_locator_handler",
    "expose_binding",
    "expose_function",
    "once",
    "route_from_har",
    "route_web_socket",
    "set_default_navigation_timeout",
    "set_extra_http_headers",
)
# The page's own `pagehide` listeners may write to storage. They were added earlier, so they run first.
CLEAR_STORAGE_SCRIPT = """() => {
    const clearStorage = () => { try { localStorage.clear(); sessionStorage.clear(); } catch {} };
    clearStorage();
    addEventListener("pagehide", clearStorage);
}"""


class SharedPage:
    """Lends a tab of `context` to one test at a time, in the state of a new tab."""

    def __init__(self, context):
        self.context = context
        self.page = None
        self.listeners = []
        self.is_reusable = False

    def acquire_page(self):
        if not self.page:
            self.page = self.context.new_page()
        self.listeners = []
        self.page.on = self.add_listener
        self.track_calls(self.page, *STATEFUL_METHOD_NAMES)
        self.track_calls(self.page.keyboard, "down")
        self.track_calls(self.page.mouse, "down")
        self.track_calls(self.context, "new_cdp_session")
        # The reset needs the Chrome DevTools Protocol.
        self.is_reusable = self.context.browser.browser_type.name == "chromium"
        return self.page

    def add_listener(self, event_name, listener):
        """Replace `Page.on`, so that `release_page` can remove `listener`."""
        self.listeners.append((event_name, listener))
        Page.on(self.page, event_name, listener)

    def track_calls(self, target, *method_names):
        """Clear `is_reusable` when one of `method_names` is called on `target`."""

        def call_method(name, *arguments, **options):
            self.is_reusable = False
            return getattr(type(target), name)(target, *arguments, **options)

        for name in method_names:
            setattr(target, name, partial(call_method, name))

    def release_page(self, base_url):
        """Reset the tab for the next test. Close it instead if the test left state that a reset would miss."""
        page, self.page = self.page, None
        page.evaluate(CLEAR_STORAGE_SCRIPT)
        if self.is_reusable and page.url.startswith(base_url):
            for event_name, listener in self.listeners:
                page.remove_listener(event_name, listener)
            reset_page(page)
            self.page = page
        else:
            page.close()
        self.context.clear_cookies()


def reset_page(page):
    """Reset the document, the routes, the pointer position, the media emulation and the history of `page`."""
    page.goto("about:blank")
    page.unroute_all(behavior="ignoreErrors")
    page.mouse.move(-1, -1)
    page.emulate_media(
        media="null",
        color_scheme="light",
        reduced_motion="no-preference",
        forced_colors="none",
        contrast="no-preference",
    )
    session = page.context.new_cdp_session(page)
    session.send("Page.resetNavigationHistory")
    session.detach()
