"""The autoregressive decoding loop. A run's interventions apply at every step."""

from collections.abc import Iterator, Sequence
from typing import TypedDict

from ..errors import check_finite
from ..experiments.encoding import TokenIds, check_token_count
from ..kernels import ops
from ..kernels.arrays import Array
from ..runs.predictions import PredictedToken
from ..runs.run import Run
from ..tokenization.vocabulary import Token, Vocabulary
from ..transformer.cost import estimate_logit_flops, estimate_pass_flops
from ..transformer.forward import compute_logits, run_forward_pass
from ..transformer.inputs import add_batch_axis, build_inputs
from ..transformer.kv_cache import KVCache
from .sampling import SamplingOptions, sample_token, suppress_tokens

GREEDY_OPTIONS = SamplingOptions()


class GenerationResult(TypedDict):
    tokens: list[Token]
    text: str
    ended: bool


def generate(
    run: Run, max_tokens: int, sampling: SamplingOptions = GREEDY_OPTIONS, *, cache: bool = True
) -> Iterator[PredictedToken]:
    """Validate `max_tokens` now, and return an iterator of new tokens. It stops after an end token."""
    check_token_count(len(run.get_decoder_ids()) + max_tokens, run.model.max_tokens)
    return _decode_tokens(run, max_tokens, sampling, cache and run.plan.allows_kv_cache)


def estimate_generation_flops(run: Run, new_token_count: int) -> float:
    row_count = 1 if run.plan.allows_kv_cache else len(run.get_decoder_ids()) + new_token_count // 2
    step_flops = estimate_pass_flops(run.config, {"decoder": row_count}) + estimate_logit_flops(run.config, 1)
    return new_token_count * step_flops


def decode_continuation(vocabulary: Vocabulary, token_ids: TokenIds, new_ids: Sequence[int]) -> GenerationResult:
    """Return `new_ids` as labeled tokens, and as the text that they append to the decoder input in `token_ids`.

    The text omits a final end token, and bytes that form no character. The token that completes a character adds all
    of it, so the texts of consecutive steps concatenate.
    """
    prompt_ids = token_ids.get("decoder", [])
    has_ended = bool(new_ids) and new_ids[-1] in vocabulary.end_ids
    text_ids = new_ids[: len(new_ids) - has_ended]
    text = vocabulary.decode_valid_characters(text_ids, prompt_ids[1:] if "encoder" in token_ids else prompt_ids)
    tokens = vocabulary.label_tokens([*prompt_ids, *new_ids])[len(prompt_ids) :]
    return {"tokens": tokens, "text": text, "ended": has_ended}


def _decode_tokens(run: Run, max_tokens: int, options: SamplingOptions, use_kv_cache: bool) -> Iterator[PredictedToken]:
    vocabulary, ids = run.model.vocabulary, list(run.get_decoder_ids())
    prompt_length, kv_cache = len(ids), None
    logits = run.tensor("logits", rows=prompt_length - 1)
    for step in range(max_tokens):
        if step == 1 and use_kv_cache:
            kv_cache = run.create_kv_cache(prompt_length, prompt_length + max_tokens - 1)
        if step:
            logits = _run_decoder_step(run, ids, kv_cache)
        token_id = sample_token(suppress_tokens(logits, vocabulary, ids), options, len(ids) - 1)
        yield {**vocabulary.label_token(token_id, ids), "probability": float(ops.compute_softmax(logits)[token_id])}
        if token_id in vocabulary.end_ids:
            return
        ids.append(token_id)


def _run_decoder_step(run: Run, ids: list[int], kv_cache: KVCache | None) -> Array:
    """Return the logits after `ids`. With `kv_cache`, only the last token is run."""
    config, past_length = run.config, len(ids) - 1 if kv_cache else 0
    new_ids = add_batch_axis({**run.token_ids, "decoder": ids[past_length:]})
    output = run_forward_pass(
        config,
        run.model.weights,
        build_inputs(config, new_ids, run.experiment.masks, past_length=past_length),
        run.plan.create_hook(past_length),
        start_at=config.get_embedding("decoder").name,
        cached_activations=run.tensors,
        kv_cache=kv_cache,
    )
    return check_finite(compute_logits(config, run.model.weights, output[0, -1]), "logits")
