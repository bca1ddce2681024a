"""One cache holds responses and job results."""

import pytest

# Installs a transport whose response bodies stay open until the test calls `write` and `close`.
MOCK_TRANSPORT_SCRIPT = """() => {
    window.requests = [];
    window.sleep = (durationMs) => new Promise((resolve) => setTimeout(resolve, durationMs));
    api.setTransport(async (path, { signal }) => {
        const start = (controller) => {
            signal.addEventListener("abort", () => controller.error(signal.reason));
            const write = (value) => controller.enqueue(new TextEncoder().encode(`${JSON.stringify(value)}\\n`));
            requests.push({ path, signal, write, close: () => controller.close() });
        };
        return new Response(new ReadableStream({ start }));
    });
    window.sendResponse = (value) => {
        requests.at(-1).write(value);
        requests.at(-1).close();
    };
    window.watchHeads = (signal, onChange = () => {}) =>
        api.watchJob("POST /api/heads", { body: {}, signal }, onChange);
    window.waitForChange = (signal) => new Promise((resolve) => watchHeads(signal, resolve));
}"""


@pytest.fixture
def page(api_page):
    api_page.evaluate(MOCK_TRANSPORT_SCRIPT)
    return api_page


def test_watched_and_awaited_job_share_one_request(page):
    outcome = page.evaluate("""async () => {
        const { signal } = new AbortController();
        const progress = waitForChange(signal);
        const awaited = api.fetchJobResult("POST /api/heads", { body: {} });
        requests[0].write({ done: 1, total: 2 });
        await progress;
        const { lines, result } = watchHeads(signal);
        sendResponse({ result: { scores: 5 } });
        const isShared = (await awaited) === watchHeads(signal).result;
        return { lines, wasPending: result === undefined, isShared, requestCount: requests.length };
    }""")
    assert outcome == {"lines": [{"done": 1, "total": 2}], "wasPending": True, "isShared": True, "requestCount": 1}


def test_request_is_aborted_only_after_its_last_caller_aborts(page):
    aborted_states = page.evaluate("""async () => {
        const controllers = [new AbortController(), new AbortController()];
        for (const { signal } of controllers) api.fetchCached("GET /api/server", { signal }).catch(() => {});
        const states = [];
        for (const controller of controllers) {
            controller.abort();
            await sleep(0);
            await sleep(100);
            states.push(requests.map(({ signal }) => signal.aborted));
        }
        return states;
    }""")
    assert aborted_states == [[False], [True]]


def test_job_survives_resubscription_and_is_aborted_when_unwatched(page):
    aborted_states = page.evaluate("""async () => {
        const [first, second] = [new AbortController(), new AbortController()];
        watchHeads(first.signal);
        first.abort();
        await sleep(100);
        watchHeads(second.signal);
        await sleep(1100);
        const whileWatched = requests.map(({ signal }) => signal.aborted);
        second.abort();
        await sleep(1100);
        return [whileWatched, requests.map(({ signal }) => signal.aborted)];
    }""")
    assert aborted_states == [[False], [True]]


def test_failed_job_keeps_error_for_watchers_and_is_retried_by_fetch(page):
    outcome = page.evaluate("""async () => {
        const { signal } = new AbortController();
        const failure = waitForChange(signal);
        sendResponse({ error: { code: "custom", detail: "Failed." } });
        await failure;
        const watched = [watchHeads(signal).error.message, requests.length];
        const retried = api.fetchJobResult("POST /api/heads", { body: {} });
        sendResponse({ result: 7 });
        return [watched, [await retried, requests.length]];
    }""")
    assert outcome == [["Failed.", 1], [7, 2]]


def test_size_limit_evicts_least_recently_used_across_responses_and_jobs(page):
    requested_paths = page.evaluate("""async () => {
        const value = "x".repeat(9e6); // Two such values fit in the cache, and three do not.
        const fetchValue = (fetchFunction, endpoint, response) => {
            const requestCount = requests.length;
            const promise = fetchFunction(endpoint, {});
            if (requests.length > requestCount) sendResponse(response);
            return promise;
        };
        const fetchServer = () => fetchValue(api.fetchCached, "GET /api/server", value);
        const fetchModels = () => fetchValue(api.fetchCached, "GET /api/models", value);
        const fetchHeads = () => fetchValue(api.fetchJobResult, "POST /api/heads", { result: value });
        for (const fetchNext of [fetchServer, fetchHeads, fetchServer, fetchModels, fetchServer, fetchHeads]) {
            await fetchNext();
        }
        return requests.map(({ path }) => path);
    }""")
    assert requested_paths == ["api/server", "api/heads", "api/models", "api/heads"]


def test_clear_cache_evicts_responses_and_keeps_watched_job(page):
    requested_paths = page.evaluate("""async () => {
        const { signal } = new AbortController();
        watchHeads(signal);
        const response = api.fetchCached("GET /api/server");
        sendResponse({});
        await response;
        api.clearCache();
        watchHeads(signal);
        api.fetchCached("GET /api/server");
        return requests.map(({ path }) => path);
    }""")
    assert requested_paths == ["api/heads", "api/server", "api/server"]
