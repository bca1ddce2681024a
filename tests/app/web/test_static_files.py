import os
import re
import subprocess
import sys

import pytest

from streamglass.app.http import assets

SUBDIRECTORY_NAME = min(path.parent.name for path in assets.STATIC_DIRECTORY.glob("*/*.js"))


def test_asset_url_is_immutable_until_any_file_changes(create_client, tmp_path, monkeypatch):
    script_path, stylesheet_path = tmp_path / "module.js", tmp_path / "sheet.css"
    script_path.write_text("export const version = 1;")
    stylesheet_path.write_text("p {}")
    monkeypatch.setattr(assets, "STATIC_DIRECTORY", tmp_path)
    client = create_client()

    def fetch_script_url():
        return f"/{re.findall(r'static/[0-9a-f]+', client.get('/').text)[0]}/module.js"

    original_url = fetch_script_url()
    response = client.get(original_url)
    assert (response.headers["content-type"], response.content) == ("text/javascript", b"export const version = 1;")
    assert "immutable" in response.headers["cache-control"]
    os.utime(stylesheet_path, (1, 1))
    assert fetch_script_url() == original_url
    stylesheet_path.write_text("p { margin: 0 }")
    assert fetch_script_url() != original_url
    response = client.get(original_url)
    assert (response.status_code, response.headers["cache-control"]) == (200, "no-store")


@pytest.mark.parametrize("name", ["unknown.js", "__init__.py", "..%2Fpyproject.toml", SUBDIRECTORY_NAME])
def test_only_indexed_assets_are_served(client, name):
    assert client.get(f"/static/any/{name}").status_code == 404


def test_plotly_script_is_gzipped_and_plotly_is_not_imported(client):
    response = client.get("/static/any/plotly.min.js", headers={"accept-encoding": "gzip"})
    assert response.headers["content-encoding"] == "gzip"
    assert b"plotly.js v" in response.content[:100]
    assert int(response.headers["content-length"]) < 2e6
    script = "import sys, streamglass.app.http.assets as assets; assets.AssetIndex(); sys.exit('plotly' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
