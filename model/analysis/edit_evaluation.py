"""Evaluation of a ROME edit on its own prompt, on paraphrases and on unrelated prompts."""

import math
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from ..experiments.model_data import ModelData
from ..experiments.schemas import Edit, Experiment
from ..generation.decoding import decode_continuation, generate
from ..interventions.edit_batch import get_edited_sublayer
from ..interventions.facts import EncodedFact, encode_answer, encode_fact
from ..interventions.plan import check_intervention_counts
from ..interventions.rome import SOLVER_STEP_COUNT, solve_edit
from ..kernels import ops
from ..runs.execution import execute_runs
from ..runs.predictions import LogitToken, get_top_token
from ..runs.run import Run
from ..tokenization.vocabulary import Token
from ..transformer.cost import check_flop_limit, estimate_logit_flops, estimate_pass_flops
from .jobs import Job

MAX_COMPLETION_TOKENS = 8


class PromptCompletion(TypedDict):
    best: LogitToken
    tokens: list[Token]  # the greedy completion, as long as the edit's answer
    text: str  # the decoding of `tokens`
    probability: float  # of the edit's whole answer
    says_answer: bool


class EditTrial(TypedDict):
    prompt: str
    before: PromptCompletion
    after: PromptCompletion


class EditReport(TypedDict):
    station: str
    took: bool  # whether greedy decoding gives the answer on the edit's own prompt
    trials: list[EditTrial]


def try_edit(run: Run, edit: Edit, prompts: Sequence[str] = ()) -> Job[EditReport]:
    """Solve `edit`, then complete its own prompt and `prompts` without and with it.

    The interventions of `run` apply in both cases, except its patches and taps, which are specific to its text.
    The prompts are texts to complete, so no chat template applies to them.
    """
    model, config = run.model, run.config
    other_edits = tuple(other_edit for other_edit in run.experiment.edits if other_edit != edit)
    unedited = run.experiment.model_copy(
        update={"target": None, "chat": None, "continuation": (), "patches": (), "edits": other_edits}
    )
    edited = unedited.model_copy(update={"edits": (*other_edits, edit)})
    check_intervention_counts(edited)
    solver_states, prompts = solve_edit(model, edit), [edit.prompt, *prompts]
    answer_ids = encode_answer(model, edit.prompt, edit.answer)
    facts = [encode_fact(model, prompt, answer_ids) for prompt in prompts]
    pass_count = 2 * len(facts) * (1 + min(len(answer_ids), MAX_COMPLETION_TOKENS))
    check_flop_limit(
        lambda token_count: pass_count * (estimate_pass_flops(config, token_count) + estimate_logit_flops(config, 1)),
        max(len(ids) for fact in facts for ids in fact.token_ids.values()),
    )

    def run_job() -> Job[EditReport]:
        step_count = SOLVER_STEP_COUNT + len(facts)
        for state in solver_states:
            yield {"done": state.step, "total": step_count}
        trials: list[EditTrial] = []
        for prompt, fact in zip(prompts, facts, strict=True):
            before, after = (
                _complete_prompt(model, experiment.model_copy(update={"text": prompt.rstrip()}), fact)
                for experiment in (unedited, edited)
            )
            trials.append({"prompt": prompt, "before": before, "after": after})
            yield {"done": SOLVER_STEP_COUNT + len(trials), "total": step_count}
        sublayer_name = get_edited_sublayer(config, edit).name
        return {"station": sublayer_name, "took": trials[0]["after"]["says_answer"], "trials": trials}

    return run_job()


def _complete_prompt(model: ModelData, experiment: Experiment, fact: EncodedFact) -> PromptCompletion:
    teacher_forced = experiment.model_copy(update={"continuation": tuple(fact.answer_ids[:-1])})
    [forced_run] = execute_runs(model, [teacher_forced], compact=True)
    positions = fact.answer_positions
    logits = np.ascontiguousarray(forced_run.tensor("logits", rows=slice(positions.start, positions.stop)))
    top_token = get_top_token(forced_run, positions.start, logits[0])
    ids = [top_token["id"]]
    if len(fact.answer_ids) > 1:
        [run] = execute_runs(model, [experiment], compact=True)
        max_tokens = min(len(fact.answer_ids), MAX_COMPLETION_TOKENS, model.max_tokens - len(run.get_decoder_ids()))
        ids = [token["id"] for token in generate(run, max_tokens)]
    completion = decode_continuation(model.vocabulary, model.encode_experiment(experiment), ids)
    return {
        "best": top_token,
        "tokens": completion["tokens"],
        "text": completion["text"],
        "probability": math.exp(-float(ops.compute_cross_entropy(logits, np.array(fact.answer_ids)).sum())),
        "says_answer": logits.argmax(axis=-1).tolist() == fact.answer_ids,
    }
