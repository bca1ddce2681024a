"""The Dockerfile, built and run with buildah. Requires root, and debootstrap unless a base image is given."""

import json
import os
import shutil
import ssl
import sys
from pathlib import Path

import httpx2
import psutil

from tests.installation.checks import PROJECT_DIRECTORY, assert_runtime, assert_server_works, run_command
from tests.support.servers import run_server_process

STOP_TIMEOUT_SECONDS = 10  # after which Docker sends SIGKILL


def check_image(temporary_directory, base_image=None):
    os.environ.update(STORAGE_DRIVER="vfs", BUILDAH_ISOLATION="chroot", BUILDAH_FORMAT="docker")
    buildah = ["buildah", "--root", temporary_directory / "storage", "--runroot", temporary_directory / "state"]
    try:
        base_image = base_image or build_base_image(temporary_directory / "base", buildah)
        build_arguments = [f"--build-arg=BASE={base_image}", "--build-arg=MODELS=gpt2"]
        run_command(*buildah, "build", *build_arguments, "--tag", "streamglass", PROJECT_DIRECTORY)
        check_container(buildah)
    finally:
        run_command(*buildah, "rm", "--all")  # a mounted container blocks the removal of `temporary_directory`


def check_container(buildah):
    config = json.loads(run_command(*buildah, "inspect", "--type", "image", "streamglass"))["Docker"]["config"]
    container = run_command(*buildah, "from", "streamglass").strip()

    def wrap_command(*command, port=0):
        return [*buildah, "run", f"--env=STREAMGLASS_PORT={port}", "--env=HF_HUB_OFFLINE=1", container, "--", *command]

    assert run_command(*wrap_command("id", "-u")).strip() != "0"
    assert list(config["Volumes"]) == ["/data"]
    assert_runtime(*wrap_command("python"))
    run_command(*wrap_command("touch", "/data/written"))
    with run_server_process(wrap_command(*config["Entrypoint"], *config["Cmd"])) as (process, url):
        assert_server_works(url)
        server_info = httpx2.get(f"{url}/api/server").json()
        assert not server_info["downloads"] and not server_info["training"]
        run_command(*wrap_command(*config["Healthcheck"]["Test"][1:], port=url.rpartition(":")[2]))
        # buildah turns any signal into SIGKILL, so SIGTERM goes to the server process, as with `docker stop`.
        psutil.Process(process.pid).children(recursive=True)[-1].terminate()
        assert process.wait(STOP_TIMEOUT_SECONDS) == 0
    root_directory = Path(run_command(*buildah, "mount", container).strip())
    sizes = run_command("du", "-sm", root_directory / "opt/hub", root_directory)
    model_mib, image_mib = (line.split()[0] for line in sizes.splitlines())
    print(f"Image size: {image_mib} MiB, and {model_mib} more for GPT-2")


def build_base_image(root_directory, buildah):
    """Build a stand-in for the official Python image with no registry, and return its name.

    It holds Debian, the running interpreter in /usr/local, and the certificates that this machine trusts.
    """
    run_command("debootstrap", "--variant=minbase", "bookworm", root_directory)
    ignore = shutil.ignore_patterns("site-packages")
    shutil.copytree(sys.base_prefix, root_directory / "usr/local", symlinks=True, ignore=ignore, dirs_exist_ok=True)
    run_command("chroot", root_directory, "/usr/local/bin/python", "-m", "ensurepip")
    shutil.copy(ssl.get_default_verify_paths().cafile, root_directory / "etc/trusted.crt")
    container = run_command(*buildah, "from", "scratch").strip()
    run_command(*buildah, "add", container, root_directory, "/")
    variables = {"PIP_CERT": "/etc/trusted.crt", "SSL_CERT_FILE": "/etc/trusted.crt"}
    variables |= {name: value for name, value in os.environ.items() if name.startswith("HF_HUB_DISABLE")}
    run_command(*buildah, "config", *(f"--env={name}={value}" for name, value in variables.items()), container)
    run_command(*buildah, "commit", "--quiet", "--rm", container, "base")
    return "localhost/base"
