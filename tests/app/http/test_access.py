import pytest

from tests.support.servers import OPERATOR_HEADERS

DOWNLOAD_PATH = "/api/models/gpt2/download"


@pytest.mark.parametrize(
    ("settings", "headers", "is_enabled"),
    [
        ({}, {}, True),
        ({"host": "::1"}, {"host": "[::1]:8000"}, True),
        ({}, {"host": "localhost:8000", "origin": "http://localhost:8000"}, True),
        ({"downloads": False}, {}, False),
        ({"host": "0.0.0.0"}, {}, False),
        ({"public_url": "https://school.example/glass"}, {}, False),
        ({}, {"x-forwarded-for": "192.0.2.1"}, False),
        ({}, {"forwarded": "for=192.0.2.1"}, False),
        ({}, {"host": "rebound.example:8000"}, False),
        ({"host": "0.0.0.0", "downloads": True}, {"x-forwarded-for": "192.0.2.1"}, True),
        ({"host": "0.0.0.0"}, OPERATOR_HEADERS, True),
        ({"downloads": False}, OPERATOR_HEADERS, False),
    ],
)
def test_downloads_require_private_server_operator_or_explicit_setting(create_client, settings, headers, is_enabled):
    client = create_client(**settings)
    assert client.get("/api/server", headers=headers).json()["downloads"] is is_enabled
    assert client.post(DOWNLOAD_PATH, headers=headers).status_code == (200 if is_enabled else 403)


@pytest.mark.parametrize(
    "headers", [{"origin": "https://other.example"}, {"origin": "null"}, {"sec-fetch-site": "same-site"}]
)
@pytest.mark.parametrize(
    ("method", "path"),
    [("POST", DOWNLOAD_PATH), ("POST", "/api/train"), ("POST", "/api/train/any/stop"), ("DELETE", "/api/models/any")],
)
def test_cross_site_request_cannot_download_train_or_delete(client, headers, method, path):
    assert client.request(method, path, headers=headers).json()["code"] == "other_site"


@pytest.mark.parametrize(
    ("origin", "status"),
    [
        ("http://rebound.example:8000", 403),
        ("http://rebound.example.:8000", 403),
        ("http://school.example", 200),
        ("https://other.example", 200),
        ("http://192.168.1.20:8000", 200),
        ("http://[fd00::2]:8000", 200),
        ("http://laptop.local:8000", 200),
        ("http://laptop:8000", 200),
    ],
)
def test_download_rejects_http_origin_with_unconfigured_public_domain(create_client, origin, status):
    client = create_client(host="0.0.0.0", downloads=True, public_url="http://school.example/glass")
    assert (
        client.post(DOWNLOAD_PATH, headers={"origin": origin, "host": origin.partition("://")[2]}).status_code == status
    )


@pytest.mark.parametrize(
    ("public_url", "origin"),
    [
        ("http://Glass.example:80/a", "http://glass.example"),
        ("http://café.example:81", "http://xn--caf-dma.example:81"),
    ],
)
def test_origin_matches_public_url_after_normalization(create_client, public_url, origin):
    client = create_client(public_url=public_url, training=True)
    assert client.post("/api/train", json={"text": ""}, headers={"origin": origin}).status_code == 422
