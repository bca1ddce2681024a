"""The OpenAPI schema describes every operation, and real responses conform to it."""

import json
import subprocess
import sys

import jsonschema_rs
import pytest

from streamglass.app.cli.openapi import format_openapi_schema
from streamglass.app.lessons.course import find_lesson_files
from tests.app.helpers import (
    EXAMPLE_REQUESTS,
    MEDIA_REQUESTS,
    REPOSITORY_ROOT,
    SHORT_TRAINING_OPTIONS,
    TRAINING_TEXT,
    parse_json_lines,
    send_request,
)

SCHEMA = json.loads(format_openapi_schema())
OPERATIONS = {
    (method, path): operation for path, methods in SCHEMA["paths"].items() for method, operation in methods.items()
}
JOB_PATHS = [
    path
    for (method, path), operation in OPERATIONS.items()
    if method == "post"
    and "application/jsonl" in operation["responses"].get("200", {}).get("content", {})
    and path not in MEDIA_REQUESTS
]


def forbid_extra_keys(schema):
    """Return `schema` with its objects closed, so that an undocumented key fails validation."""
    if isinstance(schema, list):
        return list(map(forbid_extra_keys, schema))
    if not isinstance(schema, dict):
        return schema
    closed_schema = {key: forbid_extra_keys(value) for key, value in schema.items()}
    return closed_schema | {"additionalProperties": False} if "properties" in schema else closed_schema


def find_untyped_values(schema, path=""):
    """Yield the path of each subschema that accepts any value, or an object with any values."""
    if schema == {} or schema is True:
        yield path
    elif isinstance(schema, dict):
        for keyword in ("items", "additionalProperties"):
            yield from find_untyped_values(schema.get(keyword), path)
        for option in schema.get("anyOf", ()):
            yield from find_untyped_values(option, path)
        for name, field_schema in schema.get("properties", {}).items():
            yield from find_untyped_values(field_schema, f"{path}.{name}")


def validate_response(response, method, path):
    """Validate the JSON of `response`, or each of its lines, against the operation's schema."""
    content = OPERATIONS[method, path]["responses"]["200"]["content"]
    schema = content[response.headers["content-type"]]["schema"] | {"components": SCHEMA["components"]}
    validator = jsonschema_rs.Draft202012Validator(forbid_extra_keys(schema))
    for line in parse_json_lines(response):
        validator.validate(line)


@pytest.mark.parametrize(("method", "path"), OPERATIONS)
def test_operation_has_schema_for_every_body(method, path):
    operation = OPERATIONS[method, path]
    bodies = [response for status, response in operation["responses"].items() if status != "204"]
    bodies += [operation["requestBody"]] if "requestBody" in operation else []
    for body in bodies:
        assert body["content"]
        for media in body["content"].values():
            assert {"$ref", "anyOf", "type"} & set(media["schema"])
            assert list(find_untyped_values(media["schema"])) == []
    assert list(operation["responses"]["422"]["content"]) == ["application/json"]


def test_only_error_params_tensors_and_lesson_values_are_untyped():
    components = SCHEMA["components"]["schemas"]
    untyped_paths = {path for name, schema in components.items() for path in find_untyped_values(schema, name)}
    assert untyped_paths == {"ErrorBody.params", "JsonArray", "JsonValue"}


@pytest.mark.parametrize("url", EXAMPLE_REQUESTS)
def test_example_response_conforms_to_schema(client, url):
    path_templates = {
        "/api/models/tiny%2Dbert": "/api/models/{id}",
        "/api/models/tiny-bert/load": "/api/models/{id}/load",
        "/api/train/samples/zh": "/api/train/samples/{language}",
        "/api/lessons/attention": "/api/lessons/{slug}",
    }
    path, body = url.partition("?")[0], EXAMPLE_REQUESTS[url]
    validate_response(
        send_request(client, url, body), "get" if body is None else "post", path_templates.get(path, path)
    )


@pytest.mark.parametrize("slug", find_lesson_files())
def test_lesson_conforms_to_schema(client, slug):
    validate_response(client.get(f"/api/lessons/{slug}"), "get", "/api/lessons/{slug}")


@pytest.mark.parametrize("path", JOB_PATHS)
def test_job_lines_conform_to_schema(client, path, monkeypatch, request):
    monkeypatch.setattr("streamglass.model.training.trainer.PROGRESS_INTERVAL_SECONDS", 0)
    body = {"text": TRAINING_TEXT, **SHORT_TRAINING_OPTIONS} if path == "/api/train" else EXAMPLE_REQUESTS.get(path)
    if path.endswith("/download"):
        request.getfixturevalue("hub")
    model_id = "tiny-translator" if path.endswith("/load") else "gpt2"  # a loaded model would report no progress
    response = client.post(path.format(id=model_id), json=body)
    validate_response(response, "post", path)
    *progress_lines, last_line = parse_json_lines(response)
    assert progress_lines
    assert "result" in last_line
    line_schemas = OPERATIONS["post", path]["responses"]["200"]["content"]["application/jsonl"]["schema"]["anyOf"]
    assert {"$ref": "#/components/schemas/ErrorLine"} in line_schemas


def test_trained_model_notes_conform_to_schema(client):
    result = client.fetch_json("train?background=true", {"text": TRAINING_TEXT, **SHORT_TRAINING_OPTIONS})
    validate_response(client.get(f"/api/train/{result['model']}/progress"), "get", "/api/train/{id}/progress")
    response = client.get("/api/train")
    assert response.json()["models"][0]["notes"]["outcome"]
    validate_response(response, "get", "/api/train")


def test_openapi_command_prints_served_schema_regardless_of_environment(client, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "1")
    monkeypatch.setenv("STREAMGLASS_DEFAULT_MODEL", "unknown")
    output = subprocess.check_output([sys.executable, "-m", "streamglass.app.cli.openapi"], text=True)
    assert output == json.dumps(client.get("/openapi.json").json(), indent=2) + "\n"


def test_docs_mention_every_path_and_experiment_field():
    docs = "".join(path.read_text("utf-8") for path in (REPOSITORY_ROOT / "docs").glob("*.md"))
    fields = [f"`{field}`" for field in SCHEMA["components"]["schemas"]["Experiment"]["properties"]]
    assert [name for name in [*SCHEMA["paths"], *fields] if name not in docs] == []
