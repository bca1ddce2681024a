"""The `build` command."""

import shlex
import sys
from pathlib import Path

from ..site.builder import build_site
from ..site.errors import BuildError
from ..site.scorm import PACKAGE_FILENAME


def run_build_command(directory: Path, lessons: Path | None, models: Path | None, *, is_scorm: bool) -> None:
    for option, path in {"--lessons": lessons, "--models": models}.items():
        if path and not path.is_dir():
            sys.exit(f"{option}: “{path}” is not a directory.")
    try:
        build_site(directory, lesson_directory=lessons, model_directory=models, is_scorm=is_scorm)
    except BuildError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"The build stopped: {error}")
    print(f"The site is in {directory}. Upload it to any file server, or try it with:")
    print(f"  python -m http.server --bind 127.0.0.1 --directory {shlex.quote(str(directory))}")
    if is_scorm:
        print(f"Import {directory / PACKAGE_FILENAME} into your LMS as a SCORM package.")
