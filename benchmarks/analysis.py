"""The analyses on GPT-2 at 16 tokens, the head ablation sweep against TransformerLens, and the jobs on a long text."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from transformer_lens.model_bridge import TransformerBridge

from streamglass.model import Edit, Model, OtherText, Run, analysis, load
from streamglass.model.analysis import Question, Refinement, complete
from streamglass.model.analysis.jobs import Job
from streamglass.model.kernels.arrays import Array

from .reporting import format_milliseconds, format_ratio, format_versions, print_table
from .timing import measure_median_seconds
from .workloads import JOHN_TOKEN_ID, MARY_TOKEN_ID, generate_texts

TOKEN_COUNT, TEXT_COUNT, SWEEP_TEXT_COUNT = 16, 4, 3
LONG_TOKEN_COUNT = 512
BLOCK_COUNT = HEAD_COUNT = 12
QUESTION = Question(TOKEN_COUNT - 1, MARY_TOKEN_ID, JOHN_TOKEN_ID)


def main() -> None:
    model = load("gpt2")
    texts = generate_texts(model, TOKEN_COUNT, TEXT_COUNT)
    benchmark_head_sweeps(model, texts[:SWEEP_TEXT_COUNT])
    print()
    benchmark_analyses(model, texts)
    print()
    benchmark_long_jobs(model)


def benchmark_long_jobs(model: Model) -> None:
    """Time the first report and the result of each job on a recorded run. A sweep gives only its estimates."""
    run, source_run = map(model.run, generate_texts(model, LONG_TOKEN_COUNT, 2))
    question, refinement = Question(LONG_TOKEN_COUNT - 1, MARY_TOKEN_ID, JOHN_TOKEN_ID), Refinement(max_flops=0)
    jobs: dict[str, Job[Any, Any]] = {
        "head ablation sweep, estimates": analysis.sweep_heads(run, question, "zero", refinement),
        "activation patching sweep, estimates": analysis.sweep_patches(run, question, source_run, "stream", refinement),
        "logit lens, every sublayer and position": analysis.lens_grid(run, question.position),
    }

    def measure_job(name: str) -> list[str]:
        start_time = time.perf_counter()
        next(filter(None, jobs[name]))
        first_seconds = time.perf_counter() - start_time
        complete(jobs[name])
        return [name, format_milliseconds(first_seconds), format_milliseconds(time.perf_counter() - start_time)]

    print_table([f"job at {LONG_TOKEN_COUNT} tokens", "first values", "all values"], map(measure_job, jobs))


def benchmark_analyses(model: Model, texts: list[str]) -> None:
    source = OtherText(text=generate_texts(model, TOKEN_COUNT, TEXT_COUNT + 1)[-1])

    def evaluate_edit(run: Run) -> object:
        text = run.experiment.text
        return complete(analysis.try_edit(run, Edit(prompt=text, subject=" ".join(text.split()[:4]), answer="Rome")))

    analyses: dict[str, Callable[[Run], object]] = {
        "forward pass only": lambda run: run,
        "direct logit attribution": lambda run: analysis.attribute(run, QUESTION),
        "head ablation sweep": lambda run: complete(analysis.sweep_heads(run, QUESTION)),
        "residual stream comparison": lambda run: analysis.compare(run, source),
        "activation patching sweep": lambda run: complete(analysis.sweep_patches(run, QUESTION, source)),
        "head detection": lambda run: complete(analysis.find_heads(run)),
        "neuron ranking": lambda run: analysis.strongest_neurons(run, "decoder.8.ffn", TOKEN_COUNT - 1),
        "logit lens, every sublayer and position": lambda run: complete(analysis.lens_grid(run)),
        "logit lens, one token's rank": lambda run: analysis.lens_track(run, QUESTION),
        "nearest embeddings": lambda run: analysis.nearest_rows(model, run.token_ids["decoder"][-1]),
        "ROME edit": evaluate_edit,
    }

    def measure_analysis(name: str) -> list[str]:
        seconds = measure_median_seconds({name: lambda text: analyses[name](model.run(text))}, texts)
        return [name, format_milliseconds(seconds[name])]

    print_table(["analysis", "time, including the forward pass"], map(measure_analysis, analyses))


def benchmark_head_sweeps(model: Model, texts: list[str]) -> None:
    bridge = TransformerBridge.boot_transformers("openai-community/gpt2", device="cpu")
    last_logits_options = {"logits_to_keep": 1, "use_cache": False}
    sweeps = {
        "Streamglass": partial(run_streamglass_sweep, model),
        "TransformerLens, sequential": partial(run_sequential_peer_sweep, bridge),
        "TransformerLens, batched": partial(run_batched_peer_sweep, bridge),
        "TransformerLens, sequential, last logits only": partial(
            run_sequential_peer_sweep, bridge, **last_logits_options
        ),
        "TransformerLens, batched, last logits only": partial(run_batched_peer_sweep, bridge, **last_logits_options),
    }
    results: dict[str, Array] = {}

    def record_sweep(name: str, text: str) -> None:
        results[name] = sweeps[name](text)

    seconds = measure_median_seconds({name: partial(record_sweep, name) for name in sweeps}, texts)
    for logit_differences in results.values():
        np.testing.assert_allclose(logit_differences, results["Streamglass"], atol=2e-3)
    rows = [
        [name, format_milliseconds(duration), format_ratio(duration, seconds["Streamglass"])]
        for name, duration in seconds.items()
    ]
    print_table(["ablating each of 144 heads", "time", "relative to Streamglass"], rows)
    print(f"\n{format_versions('transformer-lens', 'torch')}, threads: {torch.get_num_threads()}.")


def run_streamglass_sweep(model: Model, text: str) -> Array:
    return np.array(list(complete(analysis.sweep_heads(model.run(text), QUESTION))["heads"].values()))


def run_sequential_peer_sweep(bridge: Any, text: str, **options: object) -> Array:
    """Run one forward pass per head. Return the logit differences, [block, head]."""
    token_ids = bridge.to_tokens(text, prepend_bos=False)
    logit_differences = [
        compute_ablated_logit_differences(bridge, token_ids, block, [head], options)
        for block in range(BLOCK_COUNT)
        for head in range(HEAD_COUNT)
    ]
    return np.reshape(logit_differences, (BLOCK_COUNT, HEAD_COUNT))


def run_batched_peer_sweep(bridge: Any, text: str, **options: object) -> Array:
    """Run one forward pass per block, with one batch row per head. Return the logit differences, [block, head]."""
    token_ids, heads = bridge.to_tokens(text, prepend_bos=False).repeat(HEAD_COUNT, 1), list(range(HEAD_COUNT))
    return np.array(
        [compute_ablated_logit_differences(bridge, token_ids, block, heads, options) for block in range(BLOCK_COUNT)]
    )


@torch.inference_mode()
def compute_ablated_logit_differences(
    bridge: Any, token_ids: torch.Tensor, block: int, heads: list[int], options: dict[str, object]
) -> Array:
    """Run one forward pass in which batch row `i` has head `heads[i]` of `block` zeroed."""

    def ablate_heads(z: torch.Tensor, hook: object) -> torch.Tensor:
        z[range(len(heads)), :, heads] = 0
        return z

    hooks = [(f"blocks.{block}.attn.hook_z", ablate_heads)]
    logits = bridge.run_with_hooks(token_ids, fwd_hooks=hooks, **options)[:, -1]
    return (logits[:, MARY_TOKEN_ID] - logits[:, JOHN_TOKEN_ID]).numpy()
