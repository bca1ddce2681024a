"""GPT-2 against TransformerLens, from a text to every tensor recorded and the last position's probabilities."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from transformer_lens.model_bridge import TransformerBridge

from streamglass.model import Model, load
from streamglass.model.kernels.arrays import Array

from .reporting import format_milliseconds, format_peer_duration, format_versions, print_table
from .timing import measure_median_seconds
from .workloads import compute_last_probabilities, generate_texts, run_matmuls

TEXT_COUNTS = {16: 16, 64: 12, 256: 8}  # by token count


def main() -> None:
    model = load("gpt2")
    bridge = TransformerBridge.boot_transformers("openai-community/gpt2", device="cpu")
    header = ["tokens", "Streamglass", "TransformerLens, last logits only", "TransformerLens, all logits"]
    rows = (measure_forward_pass(model, bridge, token_count) for token_count in TEXT_COUNTS)
    print_table([*header, "matmuls only"], rows)
    print(f"\n{format_versions('transformer-lens', 'torch')}, threads: {torch.get_num_threads()}.")


def measure_forward_pass(model: Model, bridge: Any, token_count: int) -> list[object]:
    texts = generate_texts(model, token_count, TEXT_COUNTS[token_count])
    run_streamglass = partial(compute_last_probabilities, model)
    run_peer_with_last_logits = partial(compute_peer_probabilities, bridge, logits_to_keep=1, use_cache=False)
    np.testing.assert_allclose(run_streamglass(texts[0]), run_peer_with_last_logits(texts[0]), atol=1e-4)
    implementations: dict[str, Callable[[str], object]] = {
        "streamglass": run_streamglass,
        "last_logits": run_peer_with_last_logits,
        "all_logits": partial(compute_peer_probabilities, bridge),
        "matmuls": lambda _: run_matmuls(model, token_count),
    }
    seconds = measure_median_seconds(implementations, texts)
    return [
        token_count,
        format_milliseconds(seconds["streamglass"]),
        format_peer_duration(seconds["last_logits"], seconds["streamglass"]),
        format_peer_duration(seconds["all_logits"], seconds["streamglass"]),
        format_milliseconds(seconds["matmuls"]),
    ]


@torch.inference_mode()
def compute_peer_probabilities(bridge: Any, text: str, **options: object) -> Array:
    logits, _ = bridge.run_with_cache(bridge.to_tokens(text, prepend_bos=False), **options)
    return logits[0, -1].softmax(-1).numpy()
