import json
import os
import re
import subprocess
import sys

import pytest
from pydantic import ValidationError

from streamglass.app.core.settings import Settings
from tests.app.helpers import REPOSITORY_ROOT
from tests.support.servers import run_server_thread

SERVICE_LINK = "tcp://127.0.0.1:80"


@pytest.mark.parametrize(("value", "expected_port"), [(SERVICE_LINK, 8000), ("9000", 9000)])
def test_port_variable_is_ignored_only_if_it_is_kubernetes_service_link(monkeypatch, value, expected_port):
    monkeypatch.setenv("STREAMGLASS_PORT", value)
    assert Settings().port == expected_port
    assert Settings(port=7000).port == 7000


@pytest.mark.parametrize("has_service_link", [False, True])
def test_health_check_of_image_reaches_port_of_server(has_service_link):
    dockerfile = (REPOSITORY_ROOT / "Dockerfile").read_text("utf-8")
    _, _, script = json.loads(re.search(r"HEALTHCHECK.*?CMD (\[.*?\])\n", dockerfile, re.DOTALL)[1])
    with run_server_thread() as url:
        port = url.rpartition(":")[2]
        if has_service_link:
            script = f"from streamglass.app.core import settings; settings.DEFAULT_PORT = {port}; {script}"
        environment = os.environ | {"STREAMGLASS_PORT": SERVICE_LINK if has_service_link else port}
        assert subprocess.run([sys.executable, "-c", script], env=environment, timeout=60).returncode == 0


@pytest.mark.parametrize("name", ["memory", "quota"])
def test_size_whose_byte_count_overflows_is_rejected(name):
    with pytest.raises(ValidationError, match=name):
        Settings(**{name: 1e308})
