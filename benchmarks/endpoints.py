"""The latency and response size of every compute endpoint on GPT-2, each requested after its text's forward pass."""

import time
from http import HTTPStatus
from typing import Any

from streamglass.model import load
from streamglass.model.transformer.names import get_part

from .client import BenchmarkClient, HttpStatusError, run_server
from .reporting import format_milliseconds, print_table
from .timing import COOLDOWN_SECONDS
from .workloads import JOHN_TOKEN_ID, MARY_TOKEN_ID, generate_texts

TOKEN_COUNTS = (8, 512)
ATTENTION_SUBLAYER, FFN_SUBLAYER = "decoder.9.self_attn", "decoder.9.ffn"
HEAD_PARTS = ("q", "k", "v", "scores", "pattern", "z", "heads")


def main() -> None:
    model = load("gpt2")
    with run_server() as (_, url):
        client, columns = BenchmarkClient(url), []
        client.fetch_json("run", {"model": "gpt2", "text": "Loaded"})  # excludes model loading from the timings
        # The first long run also takes the page faults of the heap's growth.
        client.fetch_json("run", {"model": "gpt2", "text": " warm" * max(TOKEN_COUNTS)})
        for token_count in TOKEN_COUNTS:
            text, source_text, screen_text = generate_texts(model, token_count, 3)
            experiment = {"model": "gpt2", "text": text}
            screen_request = {"experiment": experiment | {"text": screen_text}}
            column = {"forward pass and first screen": measure_request(client, "screen", screen_request)}
            column["forward pass"] = measure_request(client, "run", experiment)
            for label, (endpoint, fields) in build_requests(text, source_text, token_count - 1).items():
                column[label] = measure_request(client, endpoint, {"experiment": experiment} | fields)
            column["BPE merges"] = measure_request(client, "merges", experiment)
            columns.append(column)
    rows = [[label, *(column[label] for column in columns)] for label in columns[0]]
    print_table(["request", *(f"{token_count} tokens" for token_count in TOKEN_COUNTS)], rows)


def build_requests(text: str, source_text: str, last_position: int) -> dict[str, tuple[str, dict[str, Any]]]:
    """Return, by row label, the endpoint and the body fields other than `experiment`."""
    position, head = {"position": last_position}, {"station": ATTENTION_SUBLAYER, "head": 6}
    question = position | {"token": MARY_TOKEN_ID, "versus": JOHN_TOKEN_ID}
    source, estimates_only = {"source": {"text": source_text}}, {"refinement": {"max_flops": 0}}
    edit = {"prompt": f"{text.split()[1]}. The Eiffel Tower is in", "subject": "Eiffel Tower", "answer": "Rome"}
    block_names = [f"{ATTENTION_SUBLAYER}.{part}" for part in ("read", *HEAD_PARTS, "write")]
    block_names += [f"{FFN_SUBLAYER}.{part}" for part in ("read", "pre", "act", "write")]
    weight_names = [f"{ATTENTION_SUBLAYER}.{part}.weight" for part in ("q", "k", "v", "out")]
    weight_names += [f"{FFN_SUBLAYER}.{part}.weight" for part in ("up", "down")]
    return {
        "one head's attention pattern": ("tensor", {"name": f"{ATTENTION_SUBLAYER}.pattern", "head": 6}),
        "one head's output": ("tensor", {"name": f"{ATTENTION_SUBLAYER}.heads", "head": 6}),
        "FFN activations, 64 rows": ("tensor", {"name": f"{FFN_SUBLAYER}.act", "stop": 64}),
        "next-token predictions": ("next", position),
        "logit lens": ("lens", position),
        "loss at every position": ("loss", {}),
        "attention row": ("attention", position | {"station": ATTENTION_SUBLAYER}),
        "sublayer vectors": ("station", position | {"station": ATTENTION_SUBLAYER}),
        "KV cache": ("kv-cache", {}),
        "token trajectory": ("journey", position | {"stack": "decoder"}),
        "attention cell": ("cell", head | {"query": last_position, "key": 0}),
        "images of one block": (
            "images",
            {"images": list_image_specs(block_names, "tensor") + list_image_specs(weight_names, "weight")},
        ),
        "images of the whole stream": ("streams", {}),
        "explanation of a probability": ("explain", {"name": "probs", "index": [last_position, MARY_TOKEN_ID]}),
        "explanation of a neuron": ("explain", {"name": f"{FFN_SUBLAYER}.pre", "index": [last_position, 0]}),
        "explanation in a sublayer that is not cached": (
            "explain",
            {"name": "decoder.3.self_attn.z", "index": [6, last_position, 0]},
        ),
        "text of the tokens": ("decode", {}),
        "position of a word": ("locate", {"word": text.split()[-1]}),
        "causal leak test": ("leak", {}),
        "sampling": ("sampling", {"temperature": 0.8, "top_p": 0.9}),
        "direct logit attribution": ("attribution", question),
        "attribution by source position": ("attribution/sources", question | head),
        "head ablation sweep, estimates": ("sweep", question | estimates_only),
        "residual stream comparison": ("compare", source),
        "activation patching sweep, estimates": ("patching", question | source | estimates_only),
        "head detection": ("heads", {}),
        "neuron ranking": ("neurons", position | {"station": FFN_SUBLAYER}),
        "logit lens, every sublayer and position": ("lens/grid", {}),
        "logit lens, one token's rank": ("lens/track", position | {"token": MARY_TOKEN_ID}),
        "ROME edit": ("edit", {"edit": edit}),
    }


def list_image_specs(names: list[str], kind: str) -> list[dict[str, Any]]:
    return [
        {
            "kind": kind,
            "name": name,
            "head": 6 if get_part(name) in HEAD_PARTS else None,
            "max_rows": 64,
            "max_columns": 128,
        }
        for name in names
    ]


def measure_request(client: BenchmarkClient, endpoint: str, body: object) -> str:
    """Return a table cell with the latency and the uncompressed response size of one request."""
    time.sleep(COOLDOWN_SECONDS)
    start_time = time.perf_counter()
    try:
        byte_count = len(client.send_request(endpoint, body).read())
    except HttpStatusError as error:
        if error.status != HTTPStatus.CONTENT_TOO_LARGE:
            raise
        return "exceeds a limit (413)"
    return f"{format_milliseconds(time.perf_counter() - start_time)}, {byte_count / 1000:,.0f} KB"
