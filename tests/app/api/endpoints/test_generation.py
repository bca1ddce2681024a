from tests.app.helpers import IOI_EXPERIMENT, parse_error, parse_json_lines


def test_generate_reports_each_token_before_result(client):
    response = client.post("/api/generate", json={"experiment": IOI_EXPERIMENT, "max_tokens": 2})
    *progress_lines, last_line = parse_json_lines(response)
    assert [line["token"]["id"] for line in progress_lines] == [token["id"] for token in last_line["result"]["tokens"]]
    assert last_line["result"]["text"].startswith(" Mary")


def test_generate_above_flop_limit_is_rejected_with_token_count_that_fits(client):
    body = {"experiment": IOI_EXPERIMENT | {"masks": {"decoder.0": "none"}}, "max_tokens": 480}
    assert 100 < parse_error(client.post("/api/generate", json=body), 413)["params"]["fits"] < 480
