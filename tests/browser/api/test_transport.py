"""`setTransport` redirects every API request."""

from playwright.sync_api import expect

from tests.browser.driver import TRANSLATION_EXPERIMENT


def test_replacement_transport_receives_requests_jobs_and_health_checks(api_page):
    network_requests = []
    api_page.on("request", lambda request: network_requests.append(request.url))
    calls, results = api_page.evaluate("""async () => {
        const calls = [];
        api.setTransport(async (path, { method = "GET", body = null }) => {
            calls.push([method, path, body]);
            if (calls.length === 1) throw new TypeError("network failure");
            return path === "api/heads" ? new Response('{"done": 1}\\n{"result": 7}\\n') : Response.json(path);
        });
        const results = [
            await api.fetchJson("GET /api/server"),
            await api.fetchCached("GET /api/lessons/{slug}", { params: { slug: "a/b", language: "ca" } }),
            await api.fetchJobResult("POST /api/heads", { body: { experiment: 1 } }),
        ];
        return [calls, results];
    }""")
    assert calls == [
        ["GET", "api/server", None],
        ["GET", "healthz", None],
        ["GET", "api/server", None],
        ["GET", "api/lessons/a%2Fb?language=ca", None],
        ["POST", "api/heads", '{"experiment":1}'],
    ]
    assert results == ["api/server", "api/lessons/a%2Fb?language=ca", 7]
    assert [url for url in network_requests if "/static/" not in url] == []


def test_transport_error_response_becomes_api_error(api_page):
    error = api_page.evaluate("""async () => {
        const body = { code: "custom", detail: "Rejected.", params: { limit: 3 } };
        api.setTransport(async () => Response.json(body, { status: 422 }));
        return api.fetchJson("GET /api/server").catch(({ code, message, params }) => ({ code, message, params }));
    }""")
    assert error == {"code": "custom", "message": "Rejected.", "params": {"limit": 3}}


def test_explorer_sends_all_api_requests_through_transport(driver):
    driver.open_scene(TRANSLATION_EXPERIMENT)
    driver.page.evaluate("""async () => {
        const { setTransport } = await import(new URL("api/transport.js", document.querySelector("[rel=icon]").href));
        const httpTransport = setTransport((path, init) => httpTransport(`${path}?via=transport`, init));
    }""")
    requested_urls = []
    driver.page.on("request", lambda request: "/static/" not in request.url and requested_urls.append(request.url))
    driver.fill_text("la casa")
    driver.select_menu_item("Tools", "Try every head")
    expect(driver.page.locator("#tool")).to_contain_text("matters most")
    assert {f"{driver.url}/api/{name}?via=transport" for name in ("screen", "sweep")} <= set(requested_urls)
    assert all(url.endswith("?via=transport") for url in requested_urls)
