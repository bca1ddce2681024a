"""An OpenAPI schema flattened to one line per fact, so that it can be compared whatever its components are named.

`python -m tests.contract.schema_facts < openapi.json` prints the facts, which is how a release's fixture is made.
"""

import json
import sys

RESPONSE_KEYWORDS = ("type",)
REQUEST_KEYWORDS = ("type", "default", "minimum", "maximum", "exclusiveMinimum", "maxLength", "maxItems")


def list_facts(openapi):
    """Return lines of the form `METHOD path location keyword value`."""
    facts = set()
    for path, operations in openapi["paths"].items():
        for method, operation in operations.items():
            prefix = f"{method.upper()} {path}"
            for parameter in operation.get("parameters", []):
                facts.update(iterate_facts(openapi, parameter["schema"], f"{prefix} parameter.{parameter['name']}"))
            for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
                facts.update(iterate_facts(openapi, content["schema"], f"{prefix} request:{media_type}"))
            for status, response in operation["responses"].items():
                facts.add(f"{prefix} response status {status}")
                # Every operation has the same error body, so the fixture lists it for one operation only.
                if status.startswith("2") or (path, status) == ("/api/run", "422"):
                    schema = response.get("content", {}).get("application/json", {}).get("schema", {})
                    facts.update(iterate_facts(openapi, schema, f"{prefix} response:{status}"))
    return facts


def iterate_facts(openapi, schema, location, ancestors=()):
    if not isinstance(schema, dict):
        return
    if (reference := schema.get("$ref")) and reference not in ancestors:
        name = reference.rpartition("/")[2]
        # The experiment is expanded for /api/run only. Elsewhere the fact is that the field is one.
        if name == "Experiment" and not location.startswith("POST /api/run "):
            yield f"{location} is Experiment"
        else:
            yield from iterate_facts(openapi, openapi["components"]["schemas"][name], location, (*ancestors, reference))
    keywords = RESPONSE_KEYWORDS if " response:" in location else REQUEST_KEYWORDS
    yield from (f"{location} {keyword} {json.dumps(schema[keyword])}" for keyword in keywords if keyword in schema)
    yield from (f"{location} enum {json.dumps(value)}" for value in schema.get("enum", []))
    yield from (f"{location}.{name} required true" for name in schema.get("required", []))
    children = [
        *((variant, location) for variant in schema.get("anyOf", [])),
        *((item, f"{location}[]") for item in (schema.get("items"), *schema.get("prefixItems", []))),
        *((field, f"{location}.{name}") for name, field in schema.get("properties", {}).items()),
        (schema.get("additionalProperties"), f"{location}.*"),
    ]
    for child, child_location in children:
        yield from iterate_facts(openapi, child, child_location, ancestors)


if __name__ == "__main__":
    print(*sorted(list_facts(json.load(sys.stdin))), sep="\n")
