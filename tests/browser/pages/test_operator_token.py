"""Opening a page at the operator's address."""

from playwright.sync_api import expect

from tests.browser.driver import CAT_EXPERIMENT, encode_fragment
from tests.support.servers import OPERATOR_TOKEN


def is_operator(page):
    return page.evaluate("async () => (await (await fetch('api/server')).json()).operator")


def test_token_leaves_address_bar_and_scene_survives(driver):
    page, requests = driver.page, []
    page.on("request", lambda request: requests.append(f"{request.url} {request.headers.get('referer')}"))
    driver.load_page(f"?token={OPERATOR_TOKEN}{encode_fragment(CAT_EXPERIMENT | {'text': 'The dog'})}")
    assert page.url.startswith(f"{driver.url}/#v1=")
    expect(page.locator("#text")).to_have_value("The dog")
    assert is_operator(page)
    assert OPERATOR_TOKEN not in page.evaluate("document.cookie + document.referrer")
    driver.select_menu_item("Classroom", "Share")
    expect(page.locator("#share-link")).to_have_value(page.url)
    assert [OPERATOR_TOKEN in request for request in requests].count(True) == 1


def test_invalid_token_shows_dismissible_hint(driver):
    driver.load_page("?token=wrong")
    hint = driver.page.get_by_role("dialog")
    expect(hint).to_contain_text("The operator token is wrong or out of date")
    expect(hint).to_be_in_viewport(ratio=1)
    assert not is_operator(driver.page)
    driver.click_control("Close", within="dialog")
    expect(hint).to_be_hidden()
