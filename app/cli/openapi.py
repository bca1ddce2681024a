"""`python -m streamglass.app.cli.openapi`: print the OpenAPI schema. The output depends only on the source."""

import json
import tempfile
from pathlib import Path

from ..core.settings import Settings
from ..main import create_app


def format_openapi_schema() -> str:
    with tempfile.TemporaryDirectory() as data_directory:
        # `model_construct` ignores the STREAMGLASS_* variables.
        app = create_app(Settings.model_construct(data=Path(data_directory)))
    return json.dumps(app.openapi(), indent=2)


if __name__ == "__main__":
    print(format_openapi_schema())
