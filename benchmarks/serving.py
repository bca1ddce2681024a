"""Streamglass over HTTP, against its peers called in process in inference mode."""

import math
import random
import statistics
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import torch
import transformers
from transformer_lens.model_bridge import TransformerBridge

from streamglass.model import Model, load
from streamglass.model.registry.catalog import CATALOG

from .analysis import run_batched_peer_sweep, run_sequential_peer_sweep
from .catalog import NEW_TOKEN_COUNT, PROMPT_TOKEN_COUNT, run_peer_generation
from .client import BenchmarkClient, run_server
from .reporting import format_milliseconds, format_ratio, format_versions, print_table
from .timing import measure_median_seconds
from .workloads import JOHN_TOKEN_ID, MARY_TOKEN_ID, generate_texts, insert_mask_tokens, run_matmuls

MODEL_IDS = ("gpt2", "smollm2-135m", "bert-base-uncased", "t5-small")
TEXT_COUNTS = {16: 12, 64: 8, 256: 5}  # by token count
ABLATION_TOKEN_COUNTS, SAMPLED_HEAD_COUNT = (16, 64), 4
SWEEP_TOKEN_COUNT = 16
PREFIX_TOKEN_COUNT, PREFIX_TEXT_COUNT = 256, 6

type TableRow = list[str]
type HeadIndex = tuple[int, int]  # block, head


class Goal(NamedTuple):
    """A workload meets its goal with this speedup over the peer, or with this fraction of the matmuls' speed."""

    speedup: float
    matmul_fraction: float = math.inf

    def describe_outcome(self, speedup: float, matmul_fraction: float) -> str:
        alternative = f" or {self.matmul_fraction:.0%}" if self.matmul_fraction <= 1 else ""
        is_met = speedup >= self.speedup or matmul_fraction >= self.matmul_fraction
        return f"{self.speedup:g}×{alternative}: {'met' if is_met else 'missed'}"


DEFAULT_GOAL = Goal(2)
NEW_TEXT_GOAL, EXTENSION_GOAL, GENERATION_GOAL, SWEEP_GOAL = Goal(3, 0.8), Goal(8), Goal(2.5, 0.8), Goal(15)  # GPT-2


def main() -> None:
    transformers.logging.set_verbosity_error()
    with run_server() as (_, url):
        header = ["workload", "Streamglass", "peer", "speedup", "matmuls only", "matmuls / Streamglass", "goal"]
        print_table(header, measure_workloads(BenchmarkClient(url)))
    print(f"\n{format_versions('transformer-lens', 'transformers', 'torch')}, threads: {torch.get_num_threads()}.")


def measure_workloads(client: BenchmarkClient) -> Iterator[TableRow]:
    for model_id in MODEL_IDS:
        model, bridge = load(model_id), TransformerBridge.boot_transformers(CATALOG[model_id].repo_id, device="cpu")
        for token_count in TEXT_COUNTS:
            yield measure_forward_pass(client, model, bridge, token_count)
        if model_id == "gpt2":
            yield from measure_extensions(client, model, bridge)
            for token_count in ABLATION_TOKEN_COUNTS:
                yield measure_head_ablation(client, model, bridge, token_count)
            yield from measure_head_sweep(client, model, bridge)
            yield measure_generation(client, model)


def build_row(label: str, seconds: Mapping[str, float], goal: Goal = DEFAULT_GOAL, peer_name: str = "peer") -> TableRow:
    streamglass_seconds, peer_seconds = seconds["streamglass"], seconds[peer_name]
    matmul_fraction = seconds.get("matmuls", 0) / streamglass_seconds
    matmul_cells = [format_milliseconds(seconds["matmuls"]), f"{matmul_fraction:.0%}"] if matmul_fraction else ["", ""]
    return [
        label,
        format_milliseconds(streamglass_seconds),
        format_milliseconds(peer_seconds),
        format_ratio(peer_seconds, streamglass_seconds),
        *matmul_cells,
        goal.describe_outcome(peer_seconds / streamglass_seconds, matmul_fraction),
    ]


def measure_forward_pass(client: BenchmarkClient, model: Model, bridge: Any, token_count: int) -> TableRow:
    start_id = model.vocabulary.decoder_start_id
    decoder_inputs = {} if start_id is None else {"decoder_input_ids": torch.tensor([[start_id]])}

    @torch.inference_mode()
    def run_peer(text: str) -> object:
        return bridge.run_with_cache(torch.tensor([model.vocabulary.encode(text)]), **decoder_inputs)

    implementations: dict[str, Callable[[str], object]] = {
        "streamglass": lambda text: client.fetch_json("run", {"model": model.id, "text": text}),
        "peer": run_peer,
        "matmuls": lambda _: run_matmuls(model, token_count),
    }
    texts = insert_mask_tokens(model, generate_texts(model, token_count, TEXT_COUNTS[token_count]))
    seconds = measure_median_seconds(implementations, texts)
    goal = NEW_TEXT_GOAL if model.id == "gpt2" else DEFAULT_GOAL
    return build_row(f"forward pass, `{model.id}`, {token_count} tokens", seconds, goal)


def measure_extensions(client: BenchmarkClient, model: Model, bridge: Any) -> Iterator[TableRow]:
    """Measure the first request after a text has run: with a typed word, or with a token id in `continuation`."""
    texts = generate_texts(model, PREFIX_TOKEN_COUNT, 4 * PREFIX_TEXT_COUNT)[PREFIX_TEXT_COUNT:]  # not yet cached

    def run_prefix(text: str) -> object:
        return client.fetch_json("run", {"model": model.id, "text": text})

    def run_typed_word(text: str) -> object:
        return client.fetch_json("run", {"model": model.id, "text": f"{text} Mary"})

    def run_next_token(text: str) -> object:
        return client.fetch_json("run", {"model": model.id, "text": text, "continuation": [MARY_TOKEN_ID]})

    @torch.inference_mode()
    def run_peer(text: str) -> object:
        return bridge.run_with_cache(torch.tensor([[*model.vocabulary.encode(text), MARY_TOKEN_ID]]))

    for index, (label, run_extension) in enumerate(
        {"one more word": run_typed_word, "next token": run_next_token}.items()
    ):
        implementations: dict[str, Callable[[str], object]] = {
            "prefix": run_prefix,
            "streamglass": run_extension,
            "peer": run_peer,
            "matmuls": lambda _: run_matmuls(model, 1),
        }
        seconds = measure_median_seconds(implementations, texts[index::2][:PREFIX_TEXT_COUNT])
        yield build_row(f"{label} after {PREFIX_TOKEN_COUNT} tokens", seconds, EXTENSION_GOAL)


def measure_head_ablation(client: BenchmarkClient, model: Model, bridge: Any, token_count: int) -> TableRow:
    """Measure the ablation of one head, averaged over the blocks. All heads of a block have the same cost."""
    experiment = {"model": model.id, "text": generate_texts(model, token_count, 1)[0]}
    token_ids = torch.tensor([model.vocabulary.encode(experiment["text"])])
    client.fetch_json("run", experiment)  # caches the baseline run

    def run_streamglass(head_index: HeadIndex) -> object:
        block, head = head_index
        ablation = {"station": f"decoder.{block}.self_attn", "head": head}
        return client.fetch_json("run", experiment | {"ablations": [ablation]})

    @torch.inference_mode()
    def run_peer(head_index: HeadIndex) -> object:
        block, head = head_index
        ablation_hook = f"blocks.{block}.attn.hook_z", lambda z, hook: z.index_fill(2, torch.tensor(head), 0)
        return bridge.run_with_hooks(token_ids, fwd_hooks=[ablation_hook])

    implementations: dict[str, Callable[[HeadIndex], object]] = {
        "streamglass": run_streamglass,
        "peer": run_peer,
        "matmuls": lambda head_index: run_matmuls(model, token_count, first_block=head_index[0]),
    }
    block_medians = []
    for block in range(model.config.decoder_blocks):
        heads = random.Random(block).sample(range(model.config.heads), SAMPLED_HEAD_COUNT)
        block_medians.append(measure_median_seconds(implementations, [(block, head) for head in heads]))
    seconds = {name: statistics.fmean(medians[name] for medians in block_medians) for name in implementations}
    return build_row(f"head ablation, {token_count} tokens", seconds)


def measure_head_sweep(client: BenchmarkClient, model: Model, bridge: Any) -> list[TableRow]:
    def run_streamglass(text: str) -> object:
        question = {"position": SWEEP_TOKEN_COUNT - 1, "token": MARY_TOKEN_ID, "versus": JOHN_TOKEN_ID}
        return client.fetch_json("sweep", {"experiment": {"model": model.id, "text": text}, **question})

    implementations: dict[str, Callable[[str], object]] = {
        "streamglass": run_streamglass,
        "sequential": partial(run_sequential_peer_sweep, bridge),
        "batched": partial(run_batched_peer_sweep, bridge),
    }
    texts = generate_texts(model, SWEEP_TOKEN_COUNT, 20)[-3:]  # the server has cached the runs of earlier texts
    seconds = measure_median_seconds(implementations, texts)
    return [
        build_row(f"head ablation sweep, {SWEEP_TOKEN_COUNT} tokens, {peer_name} peer", seconds, goal, peer_name)
        for peer_name, goal in {"sequential": SWEEP_GOAL, "batched": DEFAULT_GOAL}.items()
    ]


def measure_generation(client: BenchmarkClient, model: Model) -> TableRow:
    checkpoint_directory = CATALOG[model.id].find_cached_directory()
    assert checkpoint_directory, f"{model.id} is not in the Hugging Face cache"
    peer = transformers.AutoModelForCausalLM.from_pretrained(checkpoint_directory, dtype=torch.float32)

    def run_streamglass(text: str) -> None:
        body = {"experiment": {"model": model.id, "text": text}, "max_tokens": NEW_TOKEN_COUNT}
        result = client.fetch_json("generate", body)
        assert len(result["tokens"]) == NEW_TOKEN_COUNT

    def run_generation_matmuls(_: str) -> None:
        for token_count in [PROMPT_TOKEN_COUNT] + [1] * (NEW_TOKEN_COUNT - 1):
            run_matmuls(model, token_count)

    implementations: dict[str, Callable[[str], object]] = {
        "streamglass": run_streamglass,
        "peer": partial(run_peer_generation, model, peer),
        "matmuls": run_generation_matmuls,
    }
    texts = generate_texts(model, PROMPT_TOKEN_COUNT, 26)[-6:]  # the server has cached the runs of earlier texts
    seconds = measure_median_seconds(implementations, texts)
    return build_row(f"generation, {NEW_TOKEN_COUNT} tokens after {PROMPT_TOKEN_COUNT}", seconds, GENERATION_GOAL)
