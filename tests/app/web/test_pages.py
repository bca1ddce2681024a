import re
from urllib.parse import urljoin

import pytest

from streamglass.app.web.templates import NAVIGATION_PAGES


@pytest.mark.parametrize("page", NAVIGATION_PAGES, ids=lambda page: page.title)
def test_page_links_are_relative_and_resolve(client, page):
    response = client.get(f"/{page.path}")
    assert response.status_code == 200
    links = set(re.findall(r'(?:href|src)="([^"#]+)"', response.text))
    assert len(links) > 4
    for link in links:
        assert link.startswith(".")
        assert client.get(urljoin(str(response.url), link)).status_code == 200


def test_api_page_lists_every_path_and_component(client):
    html, schema = client.get("/docs").text, client.get("/openapi.json").text
    paths = re.findall(r'"(/api/[^"]+)":', schema)
    assert "/api/run" in paths
    assert all(f"<code>{path}</code>" in html for path in paths)
    assert all(f'id="{name}"' in html for name in re.findall(r'#/components/schemas/([^"]+)"', schema))
