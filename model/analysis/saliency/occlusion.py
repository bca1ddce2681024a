"""Occlusion: score = metric - metric with the token embeddings of one token, or of one whole word, zeroed."""

from itertools import batched

import numpy as np

from ...interventions.ablation import ConstantReplacement
from ...runs.run import Run
from ...tokenization.words import Word
from ...transformer.input_layout import list_regions
from ...transformer.names import get_stack
from ...transformer.stages import Stack
from ..batched_reruns import BatchedReruns, Variant
from ..jobs import Job
from ..question import Question
from .limits import check_saliency_flops
from .schemas import Saliency, SaliencyProgress, TokenScore

VARIANTS_PER_REPORT = 16
MEDIA_VARIANTS_PER_REPORT = 4


def start_occlusion(run: Run, question: Question, words: dict[Stack, list[Word]]) -> Job[Saliency, SaliencyProgress]:
    """A word's score is from one joint run, so it need not be the sum of its tokens' scores.

    Media is occluded by region. Each position has the score of its whole region.
    """
    reruns = BatchedReruns(run, question)
    zeroings = {stack: ConstantReplacement(f"{stack}.embed.token", 0.0) for stack in run.token_ids}

    def build_word_variant(stack: Stack, word: Word) -> Variant:
        if word["stop"] - word["start"] == 1:
            return token_variants[stack][word["start"]]
        return Variant(zeroings[stack], word["start"], tuple(range(word["stop"] - word["start"])))

    def list_token_variants(stack: Stack) -> list[Variant]:
        layout, positions = run.layouts.get(stack), range(run.token_counts[stack])
        variants: dict[int, Variant] = {}
        for region in list_regions(layout) if layout else ([position] for position in positions):
            offsets = tuple(position - region[0] for position in region)
            variants |= dict.fromkeys(region, Variant(zeroings[stack], region[0], offsets))
        return [variants[position] for position in positions]

    token_variants = {stack: list_token_variants(stack) for stack in run.token_counts}
    all_variants = [variant for variants in token_variants.values() for variant in variants]
    all_variants += [build_word_variant(stack, word) for stack in words for word in words[stack]]
    scores = dict.fromkeys(all_variants, 0.0)
    variants = sorted(filter(reruns.can_affect_metric, scores), key=reruns.estimate_flops)
    total_flops = sum(map(reruns.estimate_flops, variants))
    check_saliency_flops(total_flops)

    def run_variants() -> Job[Saliency, SaliencyProgress]:
        done_flops = 0
        for batch in batched(variants, MEDIA_VARIANTS_PER_REPORT if run.layouts else VARIANTS_PER_REPORT, strict=False):
            metrics = yield from reruns.compute_metrics(batch)
            scores.update({variant: reruns.baseline_metric - metric for variant, metric in metrics.items()})
            done_flops += sum(map(reruns.estimate_flops, batch))
            tokens: list[TokenScore] = [
                {"stack": stack, "position": variant.index + offset, "score": scores[variant]}
                for variant in batch
                if token_variants[stack := get_stack(variant.stage_name)][variant.index] == variant
                for offset in variant.offsets
            ]
            yield {"done": done_flops, "total": total_flops, "tokens": tokens}
        return {
            "total": reruns.baseline_metric,
            "scores": {stack: np.array([scores[variant] for variant in token_variants[stack]]) for stack in words},
            "words": {
                stack: [{**word, "score": scores[build_word_variant(stack, word)]} for word in words[stack]]
                for stack in words
            },
        }

    return run_variants()
