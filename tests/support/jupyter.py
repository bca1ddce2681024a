"""A real JupyterLab on a loopback port. It has its own directories, and contacts no other host."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager

STARTUP_TIMEOUT_SECONDS = 60
DIRECTORY_VARIABLES = (
    "IPYTHONDIR",
    "JUPYTER_CONFIG_DIR",
    "JUPYTER_DATA_DIR",
    "JUPYTER_RUNTIME_DIR",
    "JUPYTERLAB_SETTINGS_DIR",
    "JUPYTERLAB_WORKSPACES_DIR",
)


def build_jupyter_environment(directory):
    """Return the environment variables that keep Jupyter's and IPython's files in `directory`."""
    return {name: str(directory / name.lower()) for name in DIRECTORY_VARIABLES}


@contextmanager
def run_jupyterlab(directory):
    """Yield the base URL and the token of a server whose notebooks are in `directory / "notebooks"`."""
    token, environment = secrets.token_hex(), os.environ | build_jupyter_environment(directory)
    (directory / "notebooks").mkdir(exist_ok=True)
    settings_path = (
        directory / "jupyterlab_settings_dir/@jupyterlab/apputils-extension/notification.jupyterlab-settings"
    )
    settings_path.parent.mkdir(parents=True, exist_ok=True)
    settings_path.write_text('{"fetchNews": "false", "checkForUpdates": false}')
    config = {
        "ServerApp": {
            "ip": "127.0.0.1",
            "port": 0,
            "allow_root": True,
            "root_dir": str(directory / "notebooks"),
            "log_level": "WARN",
            "tornado_settings": {"page_config_data": {"buildCheck": False, "buildAvailable": False}},
        },
        "LanguageServerManager": {"autodetect": False},
        "IdentityProvider": {"token": token},
        "LabApp": {
            "open_browser": False,
            "expose_app_in_browser": True,
            "news_url": None,
            "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
            "extension_manager": "readonly",
        },
    }
    config_path = directory / "config.json"
    config_path.write_text(json.dumps(config))
    with subprocess.Popen([sys.executable, "-m", "jupyterlab", f"--config={config_path}"], env=environment) as process:
        try:
            yield _wait_for_url(directory / f"jupyter_runtime_dir/jpserver-{process.pid}.json", process), token
        finally:
            process.terminate()  # which shuts down its kernels


def _wait_for_url(server_info_path, process):
    deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
    while not (server_info_path.exists() and server_info_path.read_text().endswith("}")):
        assert process.poll() is None, "JupyterLab exited"
        assert time.monotonic() < deadline, "JupyterLab did not start"
        time.sleep(0.05)
    return json.loads(server_info_path.read_text())["url"].rstrip("/")
