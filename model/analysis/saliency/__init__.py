"""Input saliency: the effect of each token's embedding on a question's metric, by occlusion or integrated gradients."""

from collections.abc import Mapping, Sequence

from ...errors import Refusal, build_unsupported_field_error
from ...runs.run import Run
from ...tokenization.words import Word, split_words
from ...transformer.stages import Stack
from ..jobs import Job
from ..question import Question
from .integrated_gradients import start_integration
from .occlusion import start_occlusion
from .schemas import Saliency, SaliencyMethod, SaliencyProgress

__all__ = ["compute_saliency"]


def compute_saliency(
    run: Run,
    question: Question,
    method: SaliencyMethod = "occlusion",
    word_starts: Mapping[Stack, Sequence[int]] | None = None,
) -> Job[Saliency, SaliencyProgress]:
    """Score every token and word of `run`. A positive score raises the metric. The run's interventions apply.

    `word_starts` has, by stack, the position of each word's first token. It replaces that stack's default words.
    """
    question.check_indices(run)
    word_starts = word_starts or {}
    if unknown_stacks := word_starts.keys() - set(run.config.token_stacks):
        raise build_unsupported_field_error(f"word_starts.{min(unknown_stacks)}")
    words = {stack: _list_words(run, stack, word_starts.get(stack)) for stack in run.token_ids}
    if method == "occlusion":
        return start_occlusion(run, question, words)
    if method != "integrated_gradients":
        raise ValueError(f"method must be 'occlusion' or 'integrated_gradients', not {method!r}.")
    if not run.plan.is_tokenwise:
        raise Refusal("cannot_differentiate", "Gradients cannot pass through a Python hook. Use occlusion.")
    return start_integration(run, question, words)


def _list_words(run: Run, stack: Stack, starts: Sequence[int] | None) -> list[Word]:
    """In a stack that reads media, each position is a word."""
    if stack in run.layouts:
        return [
            {"start": index, "stop": index + 1, "text": token["text"]} for index, token in enumerate(run.tokens[stack])
        ]
    return split_words(run.model.vocabulary, run.token_ids[stack], starts)
