"""Seeded requests, valid and invalid, generated from the OpenAPI schema."""

import json

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from streamglass.app.cli.openapi import format_openapi_schema
from tests.support.servers import run_server_thread

VALID_EXPERIMENT = {"model": "lesson", "text": "me gusta la casa", "target": "i like the house"}
VALID_FIELDS = {"station": "decoder.0.self_attn", "position": 1, "token": 3, "name": "probs", "model": "lesson"}

SCHEMA = schemathesis.openapi.from_dict(json.loads(format_openapi_schema()))
OPERATIONS = [result.ok() for result in SCHEMA.get_all_operations()]


@pytest.fixture(scope="module")
def base_url():
    with run_server_thread(downloads=False, training=False) as url:
        yield url


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.label)
@settings(max_examples=12, phases=[Phase.generate])
@given(data=st.data())
def test_generated_request_gets_conforming_response_and_no_server_error(base_url, operation, data):
    """A random model id or text is rejected early, so each body is also sent with valid values substituted."""
    case = data.draw(operation.as_strategy(generation_mode=data.draw(st.sampled_from(schemathesis.GenerationMode))))
    bodies = [case.body]
    if isinstance(case.body, dict):
        body = dict(case.body)
        if isinstance(body.get("experiment"), dict):
            bodies.append(body | {"experiment": body["experiment"] | VALID_EXPERIMENT})
            body["experiment"] = VALID_EXPERIMENT
        elif case.path == "/api/run":
            body |= VALID_EXPERIMENT
        bodies += [body, body | {name: value for name, value in VALID_FIELDS.items() if name in body}]
    for case.body in bodies:
        response = case.call(base_url=base_url, timeout=120)
        case.validate_response(
            response, checks=[not_a_server_error, status_code_conformance, response_schema_conformance]
        )
        assert b'"job_failed"' not in response.content
