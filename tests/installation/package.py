"""The README's commands for installing outside a checkout. They use no pins, so they get the latest releases."""

import os
import shlex
import sys
import zipfile
from pathlib import Path

from tests.installation.checks import (
    NO_COMPILERS,
    PROJECT_DIRECTORY,
    assert_runtime,
    assert_server_works,
    copy_working_tree,
    run_command,
)
from tests.support.servers import run_server_process

UV = Path(sys.executable).with_name("uv")
MAX_INSTALLED_MB = 300
PACKAGE_NAMES = ("app", "model", "static", "templates")


def check_wheel_install(temporary_directory):
    source_directory = copy_working_tree(temporary_directory / "source")
    run_command(UV, "build", "--quiet", "--wheel", "--out-dir", temporary_directory, source_directory)
    [wheel_path] = temporary_directory.glob("*.whl")
    assert_wheel_contents(wheel_path, source_directory)
    check_readme_command(temporary_directory, "WHEEL", str(wheel_path))


def assert_wheel_contents(wheel_path, source_directory):
    """Assert that the wheel has every file of every subpackage, except the recipes and the generated API types."""
    source_paths = [path for name in PACKAGE_NAMES for path in (source_directory / name).rglob("*") if path.is_file()]
    source_names = {f"streamglass/{path.relative_to(source_directory).as_posix()}" for path in source_paths}
    expected_names = {name for name in source_names if "/model/recipes/" not in name and not name.endswith(".d.ts")}
    with zipfile.ZipFile(wheel_path) as wheel:
        actual_names = {name for name in wheel.namelist() if name.startswith("streamglass/") and not name.endswith("/")}
    assert actual_names == expected_names, actual_names ^ expected_names


def check_git_install(temporary_directory):
    check_readme_command(temporary_directory, "URL", PROJECT_DIRECTORY.as_uri())


def check_readme_command(temporary_directory, placeholder, value):
    """Run the README's `uv tool install` line that contains `placeholder`, with `value` substituted for it."""
    lines = (PROJECT_DIRECTORY / "README.md").read_text("utf-8").splitlines()
    [line] = [line for line in lines if line.startswith("uv tool install") and placeholder in line]
    arguments = [argument.replace(placeholder, value) for argument in shlex.split(line)[1:]]
    directories = {"UV_TOOL_DIR": str(temporary_directory), "UV_TOOL_BIN_DIR": str(temporary_directory / "bin")}
    environment = os.environ | NO_COMPILERS | directories
    run_command(UV, *arguments, "--quiet", "--compile-bytecode", cwd=temporary_directory, env=environment)

    [site_packages] = temporary_directory.glob("streamglass/lib/*/site-packages")
    assert not [name for name in (*PACKAGE_NAMES, "torch") if (site_packages / name).exists()]
    megabytes = sum(path.stat().st_size for path in site_packages.rglob("*") if path.is_file()) / 1e6
    print(f"Installed size, with bytecode: {megabytes:.0f} MB")
    assert megabytes <= MAX_INSTALLED_MB
    assert_runtime(temporary_directory / "streamglass/bin/python")

    executable = temporary_directory / "bin/streamglass"
    run_command(executable, "pull", "gpt2", cwd=temporary_directory)
    command = [executable, "serve", "--port", "0", "--data", temporary_directory / "data"]
    with run_server_process(command, cwd=temporary_directory) as (_, url):
        assert_server_works(url)
