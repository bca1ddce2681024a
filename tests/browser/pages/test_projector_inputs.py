"""The explorer's toolbar on a projector."""

from tests.browser.driver import TRANSLATION_EXPERIMENT
from tests.browser.layout_audit import PROJECTOR_SIZE


def test_menus_share_one_row_and_source_and_target_another(create_driver, url):
    driver = create_driver(url, **PROJECTOR_SIZE)
    driver.open_scene(TRANSLATION_EXPERIMENT | {"model": "tiny-translator"})
    driver.press_keys("p")
    menus, inputs = (
        [element.bounding_box() for element in driver.page.locator(f"#input-bar > {selector}").all()]
        for selector in (".menu", ".text-input")
    )
    assert [box["y"] for box in menus] == [menus[0]["y"]] * 3
    assert inputs[0]["y"] == inputs[1]["y"]
    assert max(box["height"] for box in inputs) < 1.5 * menus[0]["height"]  # one line of text
