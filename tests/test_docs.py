"""The docs' Python examples run, and their links, source paths and layer diagram match the repository."""

import doctest
import re
import tomllib
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

PROJECT_DIRECTORY = Path(__file__).parents[1]
DOCS_DIRECTORY = PROJECT_DIRECTORY / "docs"
PAGE_PATHS = sorted([*PROJECT_DIRECTORY.glob("*.md"), *DOCS_DIRECTORY.glob("*.md")])

SOURCE_PATH_PATTERN = re.compile(r"(?<![\w/.-])(?:app|benchmarks|deploy|docs|model|scripts|static|templates|tests)/\S*")
PLACEHOLDER_PATTERN = re.compile(r"[{*…]|NN-|NAME")
# Files that a recipe tells the reader to create.
EXAMPLE_PATHS = {"static/views/embedding-norms.js", "templates/locales/fr.po"}

MARKDOWN_PARSER = MarkdownIt("commonmark").enable("table")

parametrize_pages = pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: path.name)


def parse_page(page_path):
    return MARKDOWN_PARSER.parse(page_path.read_text("utf-8"))


def list_inline_tokens(page_path):
    return [child for token in parse_page(page_path) for child in token.children or ()]


def list_anchors(page_path):
    """Return the anchor of each heading, by GitHub's rule: lowercase, with no punctuation, and hyphens for spaces."""
    tokens = parse_page(page_path)
    headings = [tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"]
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def is_broken_link(page_path, url):
    parts = urlsplit(url)
    if parts.scheme:
        return False
    target_path = page_path.parent / unquote(parts.path) if parts.path else page_path
    return not target_path.exists() or (bool(parts.fragment) and parts.fragment not in list_anchors(target_path))


@pytest.mark.parametrize("filename", ["python.md", "research.md"])
def test_python_examples_produce_documented_output(filename):
    results = doctest.testfile(str(DOCS_DIRECTORY / filename), module_relative=False, encoding="utf-8")
    assert results.attempted > 0
    assert results.failed == 0


@parametrize_pages
def test_relative_links_and_anchors_resolve(page_path):
    urls = [
        token.attrs[key] for token in list_inline_tokens(page_path) for key in ("href", "src") if key in token.attrs
    ]
    assert [url for url in urls if is_broken_link(page_path, url)] == []


@parametrize_pages
def test_source_paths_exist(page_path):
    code_spans = [token.content for token in list_inline_tokens(page_path) if token.type == "code_inline"]
    code_spans += [token.content for token in parse_page(page_path) if token.type == "fence" and token.info == "sh"]
    paths = {path for span in code_spans for path in SOURCE_PATH_PATTERN.findall(span)} - EXAMPLE_PATHS
    literal_paths = sorted(path for path in paths if not PLACEHOLDER_PATTERN.search(path))
    assert [path for path in literal_paths if not (PROJECT_DIRECTORY / path).exists()] == []


def test_layer_diagram_matches_import_rules():
    [diagram] = [token.content for token in parse_page(DOCS_DIRECTORY / "architecture.md") if token.info == "text"]
    header, _, *rows = diagram.splitlines()
    app_offset, model_offset = header.index("app/"), header.index("model/")
    columns = slice(app_offset), slice(app_offset, model_offset), slice(model_offset, None)
    documented_layers = [[layer for row in rows if (layer := row[column].strip())] for column in columns]

    contracts = tomllib.loads((PROJECT_DIRECTORY / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]
    python_layers = {item["containers"][0]: item["layers"] for item in contracts["contracts"] if "layers" in item}
    cruiser_config = (PROJECT_DIRECTORY / "dependency-cruiser.config.js").read_text("utf-8")
    browser_layers = re.findall(r"\w+", re.search(r"LAYERS = \[(.*?)\]", cruiser_config, re.DOTALL)[1])[::-1]
    assert documented_layers == [browser_layers, python_layers["streamglass.app"], python_layers["streamglass.model"]]
