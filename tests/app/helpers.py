"""The example requests and the assertions that the tests of the server share."""

import json
import os
import subprocess
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from streamglass.model.training.samples import generate_sample_text
from tests.support.servers import STREAMGLASS_COMMAND

REPOSITORY_ROOT = Path(__file__).parents[2]
LESSON_V1_PATH = REPOSITORY_ROOT / "tests" / "contract" / "fixtures" / "lesson-v1.md"

LESSON_EXPERIMENT = {"model": "lesson", "text": "me gusta la casa roja", "target": "i like the red house"}
IOI_EXPERIMENT = {"model": "gpt2", "text": "When Mary and John went to the store, John gave a drink to"}
ATTENTION_SUBLAYER = "decoder.0.self_attn"
QUESTION = {"position": 3, "token": 5, "versus": 6}
SOURCE_TEXT = {"text": "la casa", "target": "the house"}
EDIT = {"prompt": "la casa roja", "subject": "casa", "answer": "red"}
STEERING = {"name": "encoder.0.ffn.stream", "positive": ["la casa roja"], "negative": ["me gusta"], "scale": 2}
CAPITAL_PAIRS = [  # the ids are those of Paris, Madrid and Rome in tiny-gpt
    {"clean": "The capital of France is", "corrupted": "The capital of Spain is", "positive": [880], "negative": [853]},
    {"clean": "The capital of Italy is", "corrupted": "The capital of France is", "positive": [909], "negative": [880]},
]
CIRCUIT_TASK = {"model": "tiny-gpt", "pairs": CAPITAL_PAIRS, "metric": "logit_difference"}
SET_TASK = {"experiment": {"model": "tiny-gpt", "text": "The cat"}, "pairs": CAPITAL_PAIRS}
CIRCUIT_EDGE = {"source": {"name": "decoder.embed"}, "target": {"name": "decoder.1.self_attn", "head": 3}, "input": "v"}
TRAINING_TEXT = generate_sample_text("ca").text[:1500]
SHORT_TRAINING_OPTIONS = {"size": "small", "steps": 3}

# The fields besides `experiment`, by endpoint.
ANALYSIS_FIELDS = {
    "attribution": QUESTION,
    "attribution/sources": QUESTION | {"station": "decoder.1.cross_attn", "head": 0},
    "sweep": QUESTION,
    "compare": {"source": SOURCE_TEXT},
    "patching": QUESTION | {"source": SOURCE_TEXT},
    "saliency": QUESTION | {"method": "integrated_gradients"},
    "heads": {},
    "neurons": {"station": "decoder.0.ffn", "position": 0},
    "lens/grid": {},
    "lens/track": {"position": 3, "token": 5},
    "edit": {"edit": EDIT, "prompts": ["me gusta"]},
}
EXPERIMENT_FIELDS = ANALYSIS_FIELDS | {
    "tensor": {"name": f"{ATTENTION_SUBLAYER}.pattern"},
    "images": {"images": [{"kind": "tensor", "name": "probs", "max_rows": 4, "max_columns": 4}]},
    "explain": {"name": "probs", "index": [1, 3]},
    "screen": {"station": ATTENTION_SUBLAYER},
    "streams": {},
    "next": {"position": 1},
    "loss": {},
    "lens": {"position": 1},
    "leak": {},
    "kv-cache": {},
    "station": {"station": ATTENTION_SUBLAYER, "position": 1},
    "journey": {"stack": "encoder", "position": 1},
    "attention": {"station": ATTENTION_SUBLAYER, "position": 1},
    "cell": {"station": ATTENTION_SUBLAYER, "head": 0, "query": 1, "key": 0},
    "spellings": {"text": "house", "position": 1},
    "decode": {},
    "locate": {"word": "casa"},
    "generate": {"max_tokens": 2},
    "sampling": {"temperature": 0.5, "top_k": 3},
    "source": {"topic": "ffn"},
    "lesson-file/step": {"title": "A step"},
}
# A valid request for every declared endpoint on text: the URL, and the body, which is None for GET.
EXAMPLE_REQUESTS = {
    **{f"/api/{name}": {"experiment": LESSON_EXPERIMENT, **fields} for name, fields in EXPERIMENT_FIELDS.items()},
    "/api/run": LESSON_EXPERIMENT
    | {"edits": [EDIT], "patches": [{"source": SOURCE_TEXT, "name": "decoder.0.ffn.write"}], "steering": [STEERING]},
    "/api/weights": {"model": "lesson", "name": f"{ATTENTION_SUBLAYER}.q.weight", "head": 1},
    "/api/parameters": {"model": "lesson", "blocks": 6},
    "/api/neighbours": {"model": "tiny-gpt", "token": 40},
    "/api/circuit": CIRCUIT_TASK | {"edge_count": 6, "step_count": 1},
    "/api/circuit/evaluate": CIRCUIT_TASK | {"edges": [CIRCUIT_EDGE], "edge_counts": [0]},
    "/api/circuit/edge": CIRCUIT_TASK | {"edge": CIRCUIT_EDGE},
    "/api/passages": {"model": "lesson", "station": "decoder.1.cross_attn", "head": 1, "count": 2},
    "/api/prompt-set/presets": {"model": "tiny-gpt"},
    "/api/prompt-set": {"model": "tiny-gpt", "table": "clean,corrupted,positive\nThe cat eats,The dog eats,fish"},
    "/api/prompt-set/attribution": SET_TASK,
    "/api/prompt-set/sweep": SET_TASK | {"metric": "probability_difference"},
    "/api/prompt-set/patching": SET_TASK | {"part": "write"},
    "/api/text-file": {"content": "c29mw6A="},
    "/api/tokens": {"model": "tiny-gpt", "text": "The cat"},
    "/api/merges": {"model": "tiny-gpt", "text": "The zebras 猫"},
    "/api/positions": {},
    "/api/cost": {"model": "paper"},
    "/api/share": {"root": "http://example.org/", "path": "lessons"},
    "/api/lesson-file": LESSON_V1_PATH.read_text("utf-8"),
    "/api/server": None,
    "/api/models": None,
    "/api/models/tiny%2Dbert": None,
    "/api/models/tiny-bert/load": {},
    "/api/train": None,
    "/api/train/samples/zh": None,
    "/api/lessons?language=es": None,
    "/api/lessons/attention?language=ca&unknown=1": None,
    "/api/glossary": None,
    "/api/recording?language=zh": None,
}
# Those that need a model that reads media, which test_media.py has. None is the upload.
MEDIA_REQUESTS = {
    "/api/media": None,
    "/api/preview": {"model": "vit", "media": "cat"},
    "/api/alignment": {"experiment": {"model": "whisper", "media": "train"}},
}


def send_request(client, url, body):
    """Send an entry of `EXAMPLE_REQUESTS` over HTTP."""
    if body is None:
        return client.get(url)
    if isinstance(body, str):
        return client.post(url, content=body.encode(), headers={"content-type": "application/json"})
    return client.post_ascii_json(url, body)


def open_request(url, path, body):
    """Send a request without reading its response. Exiting the returned context disconnects."""
    connection = HTTPConnection(url.removeprefix("http://"))
    connection.request("POST", path, json.dumps(body), {"content-type": "application/json"})
    return closing(connection)


def parse_json_lines(response):
    assert response.status_code == 200, response.text
    return [json.loads(line) for line in response.content.splitlines()]


def parse_error(response, expected_status):
    assert response.status_code == expected_status, response.text
    assert set(response.json()) == {"detail", "code", "params"}
    return response.json()


def wait_until(condition, timeout_seconds=60):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"The condition was still false after {timeout_seconds} s."
        time.sleep(0.005)


def run_command(*arguments, **environment):
    return subprocess.run(
        [STREAMGLASS_COMMAND, *arguments], capture_output=True, text=True, env=os.environ | environment, timeout=120
    )


def run_failing_command(*arguments, **environment):
    """Assert that the command fails with one line on stderr, and return that line."""
    process = run_command(*arguments, **environment)
    assert process.returncode == 1
    [line] = process.stderr.splitlines()
    return line
