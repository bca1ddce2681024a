"""The `streamglass` command. Each subcommand imports its own dependencies, so that `--help` is fast."""

import io
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def main() -> None:
    # `docker stop` then acts like Ctrl-C. A container's first process ignores any signal that has no handler.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # the terminal's encoding may lack a character of a name or sample
    try:
        cli()
    except PermissionError as error:
        sys.exit(f"Cannot access “{error.filename}”: {error.strerror}. Grant this user access, or use another path.")
    except ValueError as error:
        from streamglass.model import Refusal

        if not isinstance(error, Refusal):
            raise
        sys.exit(str(error))


@cli.callback(invoke_without_command=True)
def run_default_command(context: typer.Context) -> None:
    """Watch a transformer's residual stream as it runs. With no command: serve on 127.0.0.1 and open the browser."""
    if context.invoked_subcommand is None:
        _start_server({}, open_browser=True)


@cli.command("serve")
def serve_app(
    host: Annotated[str | None, Option(help="The listen address: 127.0.0.1, or 0.0.0.0 for all interfaces.")] = None,
    port: Annotated[int | None, Option(help="The listen port. Default: 8000.")] = None,
    models: Annotated[Path | None, Option(metavar="DIR", help="Serve each subdirectory as a model.")] = None,
    lessons: Annotated[Path | None, Option(metavar="DIR", help="Add each .md file to the course.")] = None,
    default_model: Annotated[str | None, Option(metavar="ID", help="The model that the page opens with.")] = None,
    public_url: Annotated[str | None, Option(metavar="URL", help="The server's URL for other devices.")] = None,
    max_tokens: Annotated[int | None, Option(help="The maximum tokens per stack. Default: 512.")] = None,
    memory: Annotated[float | None, Option(metavar="GB", help="Default: 60% of the machine's memory.")] = None,
    data: Annotated[Path | None, Option(metavar="DIR", help="The directory for models trained on the page.")] = None,
    quota: Annotated[float | None, Option(metavar="GB", help="The maximum size of --data. Default: 1.")] = None,
    downloads: Annotated[bool | None, Option(help="Allow clients to download catalog models.")] = None,
    training: Annotated[bool | None, Option(help="Allow clients to train models.")] = None,
) -> None:
    """Serve without opening a browser. Each option has an environment variable, such as STREAMGLASS_MAX_TOKENS."""
    _start_server(_omit_unset_options(locals()), open_browser=False)


@cli.command("build")
def build_site(
    directory: Annotated[Path, Argument(metavar="DIR", help="A new or empty directory, or an earlier build.")],
    lessons: Annotated[Path | None, Option(metavar="DIR", help="Add each .md file to the course.")] = None,
    models: Annotated[Path | None, Option(metavar="DIR", help="Include each subdirectory as a model.")] = None,
    scorm: Annotated[bool, Option("--scorm", help="Also write the site as a SCORM 1.2 package.")] = False,
) -> None:
    """Write a static site that runs in the browser, with no server. It needs Node.js with npm, and pip."""
    from .build import run_build_command

    run_build_command(directory, lessons, models, is_scorm=scorm)


@cli.command("pull")
def pull_models(
    names: Annotated[list[str], Argument(metavar="NAME...", help="A catalog id such as gpt2, or OWNER/NAME.")],
    memory: Annotated[float | None, Option(metavar="GB", help="The --memory of the server that will run them.")] = None,
) -> None:
    """Download models into the Hugging Face cache, and add them to the model picker."""
    from .options import parse_settings
    from .pull import download_models

    download_models(names, parse_settings(_omit_unset_options({"memory": memory})))


@cli.command("remove")
def remove_hub_models(
    names: Annotated[list[str], Argument(metavar="NAME...", help="OWNER/NAME, or OWNER/NAME@REVISION.")],
) -> None:
    """Remove models that were downloaded by name, and delete their files."""
    from .pull import remove_models

    remove_models(names)


@cli.command("train")
def train_model(
    file: Annotated[Path, Argument(metavar="FILE", help="Plain text, at most 10 MB.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty directory for the model.")],
    seconds: Annotated[float | None, Option(metavar="S", help="The time limit. Default: 120. Maximum: 600.")] = None,
    size: Annotated[str | None, Option(help="small, medium (the default) or large.")] = None,
    positions: Annotated[
        str | None, Option(help="rope (the default), learned, sinusoidal, alibi, buckets or none.")
    ] = None,
    context: Annotated[int | None, Option(help="The context length, in characters. Default: 64.")] = None,
    steps: Annotated[int | None, Option(help="The limit on optimizer steps. --seconds still applies.")] = None,
    seed: Annotated[int | None, Option(help="The random seed. Default: 0.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="The file's encoding. Default: detected.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the JSON Lines of /api/train.")] = False,
) -> None:
    """Train a character-level model on a text. Ctrl-C stops and saves the best model so far."""
    from .train import run_train_command

    options = {
        "seconds": seconds,
        "size": size,
        "positions": positions,
        "context": context,
        "steps": steps,
        "seed": seed,
    }
    run_train_command(file, out, _omit_unset_options(options), encoding=encoding, as_json=as_json)


def _omit_unset_options(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _start_server(options: dict[str, Any], *, open_browser: bool) -> None:
    from .options import parse_settings
    from .serve import run_server

    run_server(parse_settings(options), open_browser=open_browser)
