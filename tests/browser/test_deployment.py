"""Servers behind a real nginx, under a path prefix: two replicas with deploy/nginx.conf, and a bare `proxy_pass`."""

import json
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
import pytest

from streamglass.model.training.samples import generate_sample_text
from tests.browser.driver import TRANSLATION_EXPERIMENT
from tests.support.ownership import assert_models_are_isolated
from tests.support.servers import STREAMGLASS_COMMAND, read_operator_token, run_server_process

pytestmark = pytest.mark.deployment

NGINX_CONFIG_PATH = Path(__file__).parents[2] / "deploy" / "nginx.conf"
TEMP_PATH_KINDS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@dataclass
class Deployment:
    url: str
    replicas: list[subprocess.Popen]


@contextmanager
def run_nginx(server_config, directory):
    """Run nginx with `server_config`, on a free port instead of 8000, and yield the URL of its `/glass` prefix."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
    server_config = server_config.replace("listen 8000", f"listen {address}")
    temp_directives = "".join(f"{kind}_temp_path {directory / kind};" for kind in TEMP_PATH_KINDS)
    http_block = f"http {{ access_log off; {temp_directives} {server_config} }}"
    (directory / "nginx.conf").write_text(f"daemon off; master_process off; pid nginx.pid; events {{}} {http_block}")

    nginx_path = shutil.which("nginx")
    assert nginx_path, "This test needs nginx on PATH."
    with subprocess.Popen([nginx_path, "-p", directory, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
        try:
            with httpx2.Client(transport=httpx2.HTTPTransport(retries=8), timeout=60) as client:
                client.get(f"http://{address}/glass/healthz").raise_for_status()
            yield f"http://{address}/glass"
        finally:
            proxy.terminate()


@pytest.fixture
def deployment(tmp_path):
    """Start nginx with the shipped configuration, changing only the addresses, the path prefix and the log's path."""
    with ExitStack() as stack:
        command = [STREAMGLASS_COMMAND, "serve", "--port", "0", "--data", tmp_path / "data", "--training"]
        replicas = [stack.enter_context(run_server_process(command)) for _ in range(2)]
        config = NGINX_CONFIG_PATH.read_text().replace("location / {", "location /glass/ {")
        config = config.replace("/var/log/nginx", str(tmp_path))
        for name, (_, url) in zip(("one", "two"), replicas, strict=True):
            config = config.replace(f"{name}:8000", url.removeprefix("http://"))
        yield Deployment(stack.enter_context(run_nginx(config, tmp_path)), [process for process, _ in replicas])


def test_bare_proxy_pass_gives_each_browser_only_its_own_models(tmp_path):
    command = [STREAMGLASS_COMMAND, "serve", "--port", "0", "--data", tmp_path / "data"]
    with (
        run_server_process(command) as (process, upstream_url),
        run_nginx(f"server {{ listen 8000; location /glass/ {{ proxy_pass {upstream_url}/; }} }}", tmp_path) as url,
        ExitStack() as stack,
    ):
        clients = [stack.enter_context(httpx2.Client(base_url=url, timeout=120)) for _ in range(3)]
        assert_models_are_isolated(*clients, read_operator_token(process))


def test_operator_token_works_on_both_replicas_under_path_prefix_and_is_not_logged(deployment, create_driver, tmp_path):
    [token] = set(map(read_operator_token, deployment.replicas))
    driver = create_driver(deployment.url)
    driver.load_page(f"lessons/belt?token={token}#3")
    assert driver.page.url == f"{deployment.url}/lessons/belt#3"
    for session_index in range(16):  # Distinct sessions are distributed over both replicas.
        cookie = {"name": "streamglass_visitor", "value": f"{session_index:032x}", "domain": "127.0.0.1", "path": "/"}
        driver.page.context.add_cookies([cookie])
        assert driver.page.request.get(f"{deployment.url}/api/server").json()["operator"] is True
    access_log = (tmp_path / "access.log").read_text()
    assert '/glass/lessons/belt" 303' in access_log and token not in access_log


@pytest.mark.parametrize("killed_index", [0, 1])
def test_scene_survives_replica_failure_under_path_prefix(deployment, create_driver, killed_index):
    driver = create_driver(deployment.url)
    driver.open_scene(TRANSLATION_EXPERIMENT, station="decoder.0.self_attn", head=1)
    driver.click_control("Switch off")
    scene, probabilities = driver.get_scene_state(), driver.get_probabilities()

    deployment.replicas[killed_index].kill()
    driver.page.reload()
    driver.wait_until_rendered()
    assert (driver.get_scene_state(), driver.get_probabilities()) == (scene, probabilities)
    driver.fill_text("la casa")
    assert driver.get_probabilities() != probabilities


def test_proxy_streams_progress_and_both_replicas_serve_trained_model(deployment):
    with httpx2.Client(base_url=deployment.url, timeout=120) as client:
        assert httpx2.get(deployment.url).headers["location"] == "/glass/"
        assert client.get("/train/", follow_redirects=True).raise_for_status().url == f"{deployment.url}/train"
        request_body = {"text": generate_sample_text("en").text, "size": "small", "seconds": 600}
        with client.stream("POST", "/api/train", json=request_body) as response:
            lines = map(json.loads, response.iter_lines())
            model = next(lines)["model"]  # The job lasts 600 s, so this line was not buffered.
            next(line for line in lines if line.get("step"))
            client.post(f"/api/train/{model}/stop").raise_for_status()
            assert list(lines)[-1]["result"]["model"] == model

    for session_index in range(16):  # Distinct sessions are distributed over both replicas.
        cookies = {"streamglass_visitor": f"{session_index:032x}"}
        httpx2.post(
            f"{deployment.url}/api/run", json={"model": model, "text": "the"}, cookies=cookies
        ).raise_for_status()
