import pytest

from streamglass.app.api.dispatch import dispatch_request
from streamglass.app.core.settings import Settings
from streamglass.app.services.container import Services
from streamglass.model import load
from streamglass.model.analysis.circuits.discovery import estimate_job_bytes
from tests.app.helpers import CAPITAL_PAIRS, CIRCUIT_EDGE, CIRCUIT_TASK, parse_error

UNEQUAL_PAIR = CAPITAL_PAIRS[0] | {"corrupted": "The capital of Spain"}


def test_tiny_gpt_circuit_is_faithful_on_held_out_pair(client):
    search_task, held_out_task = (CIRCUIT_TASK | {"pairs": [pair]} for pair in CAPITAL_PAIRS)
    circuit = client.fetch_json("circuit", search_task | {"edge_count": 20})
    pair = CAPITAL_PAIRS[0]
    logits = load("tiny-gpt").run(pair["clean"])["logits"][-1]
    assert circuit["clean"] == pytest.approx(logits[pair["positive"][0]] - logits[pair["negative"][0]], abs=1e-4)
    assert len(circuit["edges"]) == 20
    assert client.fetch_json("circuit/evaluate", held_out_task | {"edges": circuit["edges"]})["faithfulness"] > 0.8
    strongest_edge = max(circuit["edges"], key=lambda edge: edge["score"])
    effect = client.fetch_json("circuit/edge", search_task | {"edge": strongest_edge})["effect"]
    assert effect > 0.25 * (circuit["clean"] - circuit["corrupted"])


@pytest.mark.parametrize(
    ("path", "fields", "status", "code"),
    [
        ("circuit", {"pairs": [*CAPITAL_PAIRS, UNEQUAL_PAIR]}, 422, "unequal_pair"),
        ("circuit", {"pairs": CAPITAL_PAIRS * 129}, 413, "too_many_pairs"),
        ("circuit", {"edge_count": -1}, 422, "count_out_of_range"),
        ("circuit", {"step_count": 65}, 413, "count_out_of_range"),
        ("circuit", {"metric": "loss"}, 422, "invalid_request"),
        ("circuit", {"model": "tiny-bert"}, 422, "circuit_needs_decoder"),
        ("circuit/evaluate", {"edges": [], "edge_counts": [-1]}, 422, "count_out_of_range"),
        ("circuit/edge", {"edge": CIRCUIT_EDGE | {"input": None}}, 422, "unknown_edge"),
    ],
)
def test_invalid_request_gets_error_status(client, path, fields, status, code):
    assert parse_error(client.post(f"/api/{path}", json=CIRCUIT_TASK | fields), status)["code"] == code


def test_job_reserves_its_estimate_until_it_is_canceled(tmp_path):
    services = Services(Settings(data=tmp_path))
    with dispatch_request("api/circuit", CIRCUIT_TASK | {"edge_count": 20}, services=services).content as job:
        job.execute_step()
        assert services.job_memory.reserved_bytes == estimate_job_bytes(load("tiny-gpt"), CAPITAL_PAIRS, 20)
    assert services.job_memory.reserved_bytes == 0
