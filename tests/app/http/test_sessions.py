"""The session cookie, and the operator's token. Every client here is on loopback, as behind a bare proxy."""

import hashlib
import shutil

import pytest

from tests.app.helpers import REPOSITORY_ROOT, parse_error
from tests.support.ownership import assert_models_are_isolated, list_model_ids, train_model_id
from tests.support.servers import OPERATOR_HEADERS, OPERATOR_TOKEN

INVALID_TOKEN_HINT = "The operator token is wrong or out of date"


def is_operator(client, **options):
    return client.get("/api/server", **options).json()["operator"]


def test_browsers_at_same_address_get_separate_stable_cookies(create_client):
    first, second = create_client(), create_client()
    cookies = [client.get("/").cookies["streamglass_visitor"] for client in (first, second, first)]
    assert cookies[0] == cookies[2] != cookies[1]


def test_loopback_clients_list_and_delete_only_their_own_models(create_client, tmp_path):
    assert_models_are_isolated(*(create_client(data=tmp_path) for _ in range(3)), OPERATOR_TOKEN)


def test_only_operator_is_exempt_from_session_quota(create_client):
    client = create_client(quota=0.003)
    train_model_id(client)  # more than a tenth of the 3 MB
    assert (
        parse_error(client.post("/api/train", json={"text": "abc " * 100, "size": "small"}), 413)["code"]
        == "share_full"
    )
    client.headers.update(OPERATOR_HEADERS)
    train_model_id(client)


def test_models_of_release_0_1_0_belong_to_their_browser_and_to_operator(create_client, tmp_path):
    owned_id, unowned_id, cookie = f"trained-{'a' * 32}", f"trained-{'b' * 32}", "c" * 32
    for model_id in (owned_id, unowned_id):
        shutil.copytree(REPOSITORY_ROOT / "tests/contract/fixtures/trained-model-v1", tmp_path / "trained" / model_id)
    (tmp_path / "trained" / owned_id / "owner").write_text(hashlib.sha256(cookie.encode()).hexdigest())
    client = create_client(data=tmp_path)
    client.cookies["streamglass_visitor"] = cookie
    assert list_model_ids(client) == {owned_id}
    client.headers.update(OPERATOR_HEADERS)
    assert list_model_ids(client) == {owned_id, unowned_id}
    assert client.delete(f"/api/models/{unowned_id}").status_code == 204


@pytest.mark.parametrize(
    ("path", "location"),
    [("/?", "./"), ("/train?a=1&", "./train?a=1"), ("/lessons/belt/worksheet?", "../../lessons/belt/worksheet")],
)
def test_token_in_url_becomes_http_only_cookie_with_relative_redirect(create_client, path, location):
    client = create_client()
    response = client.get(f"{path}token={OPERATOR_TOKEN}", follow_redirects=False)
    assert (response.status_code, response.headers["location"]) == (303, location)
    assert response.headers["cache-control"] == "no-store"
    assert {"HttpOnly", "SameSite=lax"} <= set(response.headers["set-cookie"].split("; "))
    assert is_operator(client)
    page = client.get("/").text
    assert OPERATOR_TOKEN not in page and INVALID_TOKEN_HINT not in page


def test_operator_cookie_is_secure_over_https_and_specific_to_port(create_client):
    headers = {"host": "127.0.0.1:8443", "x-forwarded-proto": "https"}
    response = create_client().get(f"/?token={OPERATOR_TOKEN}", headers=headers, follow_redirects=False)
    cookie, *attributes = response.headers["set-cookie"].split("; ")
    assert cookie == f"streamglass_operator_8443={OPERATOR_TOKEN}" and "Secure" in attributes


@pytest.mark.parametrize("token", ["", "f" * 48, OPERATOR_TOKEN[:-1], "猫", "a;\r\nb"])
def test_invalid_token_gives_ordinary_session_and_one_hint(create_client, token):
    client = create_client()
    response = client.get("/train", params={"token": token})
    assert response.url == "http://127.0.0.1/train" and INVALID_TOKEN_HINT in response.text
    assert not is_operator(client)
    assert INVALID_TOKEN_HINT not in client.get("/train").text


def test_cookie_with_replaced_token_gives_ordinary_session_and_hint(create_client):
    client = create_client()
    client.cookies["streamglass_operator"] = "f" * 48
    assert not is_operator(client)
    assert INVALID_TOKEN_HINT in client.get("/").text


def test_link_with_invalid_token_does_not_sign_out_operator(create_client):
    client = create_client()
    client.get(f"/?token={OPERATOR_TOKEN}")
    assert INVALID_TOKEN_HINT not in client.get("/?token=wrong").text
    assert is_operator(client)


@pytest.mark.parametrize(
    ("authorization", "expected"),
    [
        (f"bearer {OPERATOR_TOKEN}", True),
        (f"Basic {OPERATOR_TOKEN}", False),
        ("Bearer", False),
        (b"Bearer \xff", False),
    ],
)
def test_only_bearer_header_with_token_identifies_operator(client, authorization, expected):
    assert is_operator(client, headers={"authorization": authorization}) is expected
