"""Drives the lesson player."""

from dataclasses import dataclass

from tests.browser.driver import PageDriver

# Matches a step's errors: a false claim, a missing live value, or an API error in a view.
ERROR_SELECTOR = "#step [role=alert] p, .live-value.missing, .views .error-message, .message.error"
# Returns the text, errors and visible view titles of an idle step.
READ_STEP_SCRIPT = f"""() => ({{
    title: document.querySelector("#step-title").textContent,
    text: document.querySelector("main").innerText,
    revealed: Boolean(document.querySelector(".outcome").textContent),
    overflows: document.documentElement.scrollWidth > innerWidth,
    errors: [...document.querySelectorAll("{ERROR_SELECTOR}")].map((error) => error.textContent),
    views: [...document.querySelectorAll(".views .view:not([hidden]) h2")].map((title) => title.textContent),
}})"""


@dataclass
class LessonDriver:
    driver: PageDriver

    @property
    def page(self):
        return self.driver.page

    def open_path(self, path):
        self.driver.load_page(f"lessons{path}")

    def press_key(self, name):
        self.page.keyboard.press(name)
        self.driver.wait_until_rendered()

    def reload_page(self):
        self.page.reload()
        self.driver.wait_until_rendered()

    def select_language(self, name):
        self.page.locator("#header-menus .menu > button").last.click()
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=name).click()
        self.driver.wait_until_rendered()

    def get_share_path(self):
        """Open the Share dialog, and return the part of its link after `lessons`."""
        self.page.locator("#header-menus .menu > button").first.click()
        self.page.locator(":popover-open .menu-item").first.click()
        return self.page.locator("#share-link").input_value().removeprefix(f"{self.driver.url}/lessons")

    def get_probabilities(self):
        """Return the probabilities of the output view, in order."""
        figure = self.page.locator("[data-view=output] sg-figure")
        return [row[1] for row in figure.evaluate("(element) => element.figure.getTable().rows")]

    def read_step(self):
        return self.page.evaluate(READ_STEP_SCRIPT)

    def iterate_steps(self, slug, lesson):
        """Press PageDown through `lesson`. Yield the step number, whether all its tries have run, and its content."""
        self.open_path(f"/{slug}")
        for step_number, step in enumerate(lesson["steps"], 1):
            try_count = 1 if step["choices"] else len(step["scene"]["tries"])
            for press_index in range(try_count + step["scene"]["clicks"] + 1):
                if step_number > 1 or press_index:
                    self.press_key("PageDown")
                yield step_number, press_index >= try_count, self.read_step()
