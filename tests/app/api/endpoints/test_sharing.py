"""The base URL of a share link, and which clients receive the machine's addresses."""

import socket
from types import SimpleNamespace

import psutil
import pytest
from fastapi.testclient import TestClient

from streamglass.app.api.endpoints.sharing import MAX_QR_BYTES
from tests.support.servers import OPERATOR_HEADERS

LOCAL_ROOT = "http://127.0.0.1:8000/"
ADDRESS_BY_INTERFACE = {
    "lo": "127.0.0.1",
    "docker0": "172.17.0.1",
    "unplugged": "10.0.0.9",
    "eth0": "169.254.3.4",
    "wlan0": "192.168.1.20",
}


@pytest.fixture
def request_link(create_client, monkeypatch):
    addresses = {
        name: [SimpleNamespace(family=socket.AF_INET, address=address)]
        for name, address in ADDRESS_BY_INTERFACE.items()
    }
    stats = {name: SimpleNamespace(isup=name != "unplugged") for name in ADDRESS_BY_INTERFACE}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: addresses)
    monkeypatch.setattr(psutil, "net_if_stats", lambda: stats)

    def request_link(settings, client_host="127.0.0.1", headers=OPERATOR_HEADERS, expected_status=200, **fields):
        client = TestClient(create_client(**settings).app, base_url=LOCAL_ROOT, client=(client_host, 50000))
        body = {"root": LOCAL_ROOT, "path": "lessons/belt#3"} | fields
        response = client.post("/api/share", json=body, headers=headers)
        assert response.status_code == expected_status
        return response.json()

    return request_link


def test_loopback_server_has_no_reachable_root(request_link):
    assert request_link({}) == {"roots": [], "link": f"{LOCAL_ROOT}lessons/belt#3", "qr": None, "qr_modules": 0}


def test_link_uses_public_url_or_else_root_of_page(request_link):
    page_root = "http://10.1.1.1:8000/glass/"
    link = request_link({"public_url": "https://example.org/a"}, root=page_root)["link"]
    assert link == "https://example.org/a/lessons/belt#3"
    assert request_link({"host": "0.0.0.0"}, client_host="10.1.1.2", root=page_root)["roots"] == [page_root]


def test_local_operator_gets_interface_addresses_with_physical_first(request_link):
    response = request_link({"host": "0.0.0.0"})
    assert response["roots"] == ["http://192.168.1.20:8000/", "http://172.17.0.1:8000/"]
    assert response["link"] == "http://192.168.1.20:8000/lessons/belt#3"
    assert request_link({"host": "0.0.0.0"}, choice=1)["link"].startswith("http://172.17.0.1:8000/")


@pytest.mark.parametrize(
    "client_options",
    [
        {"client_host": "203.0.113.5"},
        {"headers": OPERATOR_HEADERS | {"x-forwarded-for": "203.0.113.5"}},
        {"headers": OPERATOR_HEADERS | {"host": "example.org"}},
        {"headers": {}},  # any client of a proxy that adds no header
    ],
)
def test_remote_or_ordinary_client_gets_no_interface_addresses(request_link, client_options):
    assert request_link({"host": "0.0.0.0"}, **client_options)["roots"] == []


def test_qr_code_is_omitted_above_max_bytes(request_link):
    root = "http://example.org/"
    path = "x" * (MAX_QR_BYTES - len(root))
    assert request_link({}, root=root, path=path)["qr_modules"] == 177
    response = request_link({}, root=root, path=f"{path}x")
    assert (response["qr"], response["link"]) == (None, f"{root}{path}x")


@pytest.mark.parametrize("fields", [{"root": "javascript:alert(1)"}, {"path": "猫"}, {"choice": -1}])
def test_share_rejects_invalid_field(request_link, fields):
    assert request_link({}, expected_status=422, **fields)["code"] == "invalid_request"
