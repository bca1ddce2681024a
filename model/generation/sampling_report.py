"""The effect of sampling options on a run's next-token distribution."""

from typing import TypedDict

from ..kernels import ops
from ..runs.predictions import LogitToken, label_output_token
from ..runs.run import Run
from .sampling import FilterName, SamplingOptions, filter_distribution, sample_token, suppress_tokens

CANDIDATE_COUNT = 20


class SamplingCandidate(LogitToken):
    tempered: float  # the probability after the temperature
    chance: float  # the probability after all filters
    cut: FilterName | None  # the filter that excluded it


class SamplingReport(TypedDict):
    candidates: list[SamplingCandidate]
    kept: int  # the number of tokens that pass the filters
    rest: float  # the total final probability of the tokens that are not in `candidates`
    rest_probability: float  # their total before the temperature
    rest_tempered: float  # their total after the temperature
    pick: LogitToken


def describe_sampling(run: Run, options: SamplingOptions) -> SamplingReport:
    position = len(run.get_decoder_ids()) - 1
    logits = run.tensor("logits", rows=position)
    allowed_logits = suppress_tokens(logits, run.model.vocabulary, run.get_decoder_ids())
    probs, distribution = ops.compute_softmax(logits), filter_distribution(allowed_logits, options)
    sampled_id = sample_token(allowed_logits, options, position)
    candidates: list[SamplingCandidate] = []
    for rank, token_id in enumerate(distribution.token_ids[:CANDIDATE_COUNT].tolist()):
        excluding_filter = distribution.find_excluding_filter(rank)
        candidates.append(
            {
                **label_output_token(run, position, token_id, probs),
                "tempered": float(distribution.tempered_probs[rank]),
                "chance": 0.0 if excluding_filter else float(distribution.final_probs[rank]),
                "cut": excluding_filter,
            }
        )
    return {
        "candidates": candidates,
        "kept": len(distribution.final_probs),
        "rest": float(distribution.final_probs[CANDIDATE_COUNT:].sum()),
        "rest_probability": float(probs[distribution.token_ids[CANDIDATE_COUNT:]].sum()),
        "rest_tempered": float(distribution.tempered_probs[CANDIDATE_COUNT:].sum()),
        "pick": label_output_token(run, position, sampled_id, probs),
    }
