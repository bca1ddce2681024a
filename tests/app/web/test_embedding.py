import pytest


@pytest.mark.parametrize("path", ["/?embed", "/?embed=output", "/lessons/training?embed", "/lessons/shared?embed"])
def test_embedded_page_allows_any_ancestor(client, path):
    policy = client.get(path).headers["content-security-policy"]
    assert policy.startswith("default-src 'self';")
    assert "frame-ancestors" not in policy


@pytest.mark.parametrize(
    "path",
    ["/", "/lessons/training", "/train?embed", "/lessons/editor?embed", "/lessons/mine?embed", "/lessons?embed"],
)
def test_page_that_trains_downloads_or_deletes_allows_only_own_origin(client, path):
    assert client.get(path).headers["content-security-policy"].endswith("frame-ancestors 'self'")
