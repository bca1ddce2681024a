"""Catalog and hub models against transformers: a recorded pass of 64 tokens, and 32 greedy tokens after 16."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers

from streamglass.model import Model, load
from streamglass.model.generation import generate
from streamglass.model.registry.catalog import CATALOG, TEXT_MODEL_IDS
from streamglass.model.registry.hub.names import HubName
from streamglass.model.registry.hub.records import find_downloaded_model

from .reporting import format_milliseconds, format_peer_duration, format_versions, print_table
from .timing import measure_median_seconds
from .workloads import compute_last_probabilities, generate_texts

FORWARD_TOKEN_COUNT, PROMPT_TOKEN_COUNT, NEW_TOKEN_COUNT = 64, 16, 32
FORWARD_TEXT_COUNT, PROMPT_COUNT = 8, 4
HUB_MODEL_NAMES = ("FacebookAI/roberta-base", "dslim/bert-base-NER", "sentence-transformers/all-MiniLM-L6-v2")


def main() -> None:
    transformers.logging.set_verbosity_error()
    header = ["model", "forward pass", "transformers", "generation", "transformers"]
    print_table(header, map(measure_model, [*TEXT_MODEL_IDS, *HUB_MODEL_NAMES]))
    print(f"\n{format_versions('transformers', 'torch')}, threads: {torch.get_num_threads()}.")


def measure_model(model_id: str) -> list[str]:
    model = load(model_id)
    # Without end tokens, generation always produces NEW_TOKEN_COUNT tokens, as the peer does.
    model = replace(model, vocabulary=replace(model.vocabulary, end_ids=()))
    checkpoint_directory = find_checkpoint_directory(model_id)
    peer_class = getattr(transformers, transformers.AutoConfig.from_pretrained(checkpoint_directory).architectures[0])
    # Only eager attention returns the attention patterns. Generation needs none, so it uses the faster default.
    peer = peer_class.from_pretrained(checkpoint_directory, dtype=torch.float32, attn_implementation="eager")
    forward_cells = compare_durations(
        partial(compute_last_probabilities, model),
        partial(run_peer_forward_pass, model, peer),
        generate_texts(model, FORWARD_TOKEN_COUNT, FORWARD_TEXT_COUNT),
    )
    if model.config.family == "encoder":
        return [f"`{model_id}`", *forward_cells, "", ""]
    peer = peer_class.from_pretrained(checkpoint_directory, dtype=torch.float32)
    generation_cells = compare_durations(
        partial(run_streamglass_generation, model),
        partial(run_peer_generation, model, peer),
        generate_texts(model, PROMPT_TOKEN_COUNT, PROMPT_COUNT),
    )
    return [f"`{model_id}`", *forward_cells, *generation_cells]


def find_checkpoint_directory(model_id: str) -> Path | None:
    if model_id in CATALOG:
        return CATALOG[model_id].find_cached_directory()
    hub_model = find_downloaded_model(HubName(model_id), must_be_listed=False)
    return hub_model.snapshot_directory if hub_model else None


def compare_durations(
    run_streamglass: Callable[[str], object], run_peer: Callable[[str], object], texts: list[str]
) -> list[str]:
    seconds = measure_median_seconds({"streamglass": run_streamglass, "peer": run_peer}, texts)
    return [format_milliseconds(seconds["streamglass"]), format_peer_duration(seconds["peer"], seconds["streamglass"])]


@torch.inference_mode()
def run_peer_forward_pass(model: Model, peer: Any, text: str) -> object:
    """Run `peer` with hidden states and attention patterns recorded, and return its output at the last position."""
    token_ids = torch.tensor([model.vocabulary.encode(text)])
    options = {"output_hidden_states": True, "output_attentions": True, "use_cache": False}
    if model.config.family == "encoder":
        # Like Streamglass, apply a masked-language-model head to one position. Any other head is negligible.
        if head := getattr(peer, "cls", None) or getattr(peer, "lm_head", None):
            return head(peer.base_model(token_ids, **options).last_hidden_state[0, -1]).softmax(-1)
        return peer(token_ids, **options)
    if model.config.family == "decoder":
        return peer(token_ids, logits_to_keep=1, **options).logits[0, -1].softmax(-1)
    decoder_ids = torch.tensor([[model.vocabulary.decoder_start_id]])
    return peer(token_ids, decoder_input_ids=decoder_ids, **options).logits[0, -1].softmax(-1)


def run_streamglass_generation(model: Model, text: str) -> object:
    return list(generate(model.run(text), NEW_TOKEN_COUNT))


@torch.inference_mode()
def run_peer_generation(model: Model, peer: Any, text: str) -> object:
    token_ids = torch.tensor([model.vocabulary.encode(text)])
    return peer.generate(token_ids, do_sample=False, min_new_tokens=NEW_TOKEN_COUNT, max_new_tokens=NEW_TOKEN_COUNT)
