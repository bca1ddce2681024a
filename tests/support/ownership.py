"""The ownership rules of trained models, which hold with or without a proxy."""

from tests.app.helpers import SHORT_TRAINING_OPTIONS, TRAINING_TEXT, parse_json_lines


def train_model_id(client):
    response = client.post("/api/train", json={"text": TRAINING_TEXT, **SHORT_TRAINING_OPTIONS})
    return parse_json_lines(response)[-1]["result"]["model"]


def list_model_ids(client):
    return {model["id"] for model in client.get("/api/train").json()["models"]}


def assert_models_are_isolated(first, second, operator, token):
    """The three clients have separate cookie jars, and the same address."""
    first_id, second_id = train_model_id(first), train_model_id(second)
    assert [list_model_ids(client) for client in (first, second, operator)] == [{first_id}, {second_id}, set()]
    assert first_id not in second.get("/api/models").text
    for client in (second, operator):
        assert client.delete(f"/api/models/{first_id}").json()["code"] == "not_yours"

    operator.get("/", params={"token": token}, follow_redirects=True).raise_for_status()
    assert list_model_ids(operator) == {first_id, second_id}
    assert operator.delete(f"/api/models/{first_id}").status_code == 204
    assert second.delete(f"/api/models/{second_id}").status_code == 204
