from urllib.parse import urljoin

import pytest

from tests.app.helpers import parse_error


@pytest.mark.parametrize(("path", "content_length"), [("/api/run", 2**20 + 1), ("/api/train", 2**25 + 1)])
def test_body_with_excessive_content_length_is_rejected_without_being_read(client, path, content_length):
    def generate_body():
        raise AssertionError("The body was read.")
        yield

    headers = {"content-length": str(content_length), "content-type": "application/json"}
    assert client.post(path, content=generate_body(), headers=headers).json()["code"] == "body_too_large"


def test_chunked_body_is_rejected_at_limit(client):
    chunks = (b" " * 65536 for _ in range(20))
    response = client.post("/api/run", content=chunks, headers={"content-type": "application/json"})
    assert parse_error(response, 413)["code"] == "body_too_large"


@pytest.mark.parametrize(
    ("requested", "expected"),
    [("lessons/", "lessons"), ("lessons/belt/?a=b", "lessons/belt?a=b"), ("train/", "train")],
)
def test_trailing_slash_redirect_preserves_proxy_prefix(client, requested, expected):
    location = client.get(f"/{requested}", follow_redirects=False).headers["location"]
    assert location.startswith("../")
    assert urljoin(f"https://school.example/glass/{requested}", location) == f"https://school.example/glass/{expected}"


@pytest.mark.parametrize("path", ["/", "/api/models", "/unknown"])
def test_response_has_content_security_policy(client, path):
    assert client.get(path).headers["content-security-policy"].startswith("default-src 'self';")
